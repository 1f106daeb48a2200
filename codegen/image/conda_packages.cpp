#include <algorithm>
#include <cctype>
#include <kubeloop/object/json.hpp>
#include <string_view>

#include "base/quote.hpp"
#include "packages.hpp"

namespace kubeloop::image {

namespace fs = std::filesystem;

namespace {

JsonObject conda_record(const fs::path& path, std::string_view text) {
  try {
    const Json record = parse_json(text);
    if (!record.is_object()) throw DecodeError("it is no JSON object");
    return record.get_object();
  } catch (const DecodeError& error) {
    throw Error("cannot read " + detail::quote(path.string()) + ": " + error.what());
  }
}

/// Some packages install their licences. Of the others, conda leaves them in its cache.
void add_conda_licences(const SystemRoot& root, const fs::path& prefix, const JsonObject& record,
                        const fs::path& place, FileTree& tree) {
  const auto add = [&](const fs::path& folder, const fs::path& file) {
    const fs::path name = file.lexically_normal().lexically_relative(folder);
    if (name.empty() || *name.begin() == ".." || tree.has(place / name)) return;
    if (const auto text = root.read(file)) tree.add_file(place / name, *text);
  };
  for (const Json& file : record.at("files").as_array()) {
    if (file.is_string()) add(prefix / "share/licenses", prefix / file.get_string().c_str());
  }
  const Json* unpacked = record.if_contains("extracted_package_dir");
  if (unpacked == nullptr || !unpacked->is_string()) return;
  const fs::path folder = fs::path(unpacked->get_string().c_str()) / "info/licenses";
  std::error_code missing;
  for (const auto& entry : fs::recursive_directory_iterator(folder, missing)) add(folder, entry);
}

void add_conda_package(const SystemRoot& root, const fs::path& path, Sources& files,
                       FileTree& tree) {
  const fs::path prefix = path.parent_path().parent_path();
  const std::string text = root.read(path).value_or("");
  // Most records are of other packages, and some are very long.
  if (std::ranges::none_of(files, [&text](const fs::path& file) {
        return text.find(file.filename().string() + '"') != std::string::npos;
      })) {
    return;
  }
  const JsonObject record = conda_record(path, text);
  const Json* listed = record.if_contains("files");
  if (listed == nullptr || !listed->is_array()) return;
  bool owns = false;
  for (const Json& file : listed->get_array()) {
    if (file.is_string() && files.erase(prefix / file.get_string().c_str()) > 0) owns = true;
  }
  const fs::path place = "/usr/conda-meta" / path.filename();
  if (!owns || tree.has(place)) return;
  // The others name folders of this machine, or a channel's URL, which may hold a token.
  JsonObject kept;
  for (const char* field :
       {"name", "version", "build", "build_number", "subdir", "license", "md5", "sha256"}) {
    if (const Json* value = record.if_contains(field)) kept[field] = *value;
  }
  tree.add_file(place, write_pretty_json(kept) + "\n");
  add_conda_licences(root, prefix, record, "/usr/share/licenses" / path.stem(), tree);
}

}  // namespace

std::optional<fs::path> conda_prefix_of(const fs::path& file) {
  for (fs::path folder = file.parent_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    std::error_code unreadable;
    if (fs::is_directory(folder / "conda-meta", unreadable)) return folder;
  }
  return std::nullopt;
}

void add_conda_packages(const SystemRoot& root, Sources& files, FileTree& tree) {
  std::set<fs::path> prefixes;
  for (const fs::path& file : files) {
    if (const auto prefix = conda_prefix_of(file)) prefixes.insert(*prefix);
  }
  for (const fs::path& prefix : prefixes) {
    for (const fs::path& record : root.list(prefix / "conda-meta", "*.json")) {
      add_conda_package(root, record, files, tree);
    }
  }
}

void move_to_image_prefix(std::string& library, const fs::path& prefix) {
  constexpr std::string_view image_prefix = "/usr";
  const std::string& old = prefix.native();
  if (old.size() < image_prefix.size()) return;
  for (std::size_t at = library.find(old); at != std::string::npos;
       at = library.find(old, at + 1)) {
    const std::size_t end = library.find('\0', at);
    if (end == std::string::npos) return;
    const std::string rest = library.substr(at + old.size(), end - at - old.size());
    // The name of another folder may start in the same way.
    const auto next = static_cast<unsigned char>(library[at + old.size()]);
    if (std::isalnum(next) != 0 || next == '-' || next == '_') continue;
    std::string moved = std::string(image_prefix) + rest;
    moved.resize(end - at);
    library.replace(at, moved.size(), moved);
  }
}

}  // namespace kubeloop::image
