#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <string_view>

#include "base/split.hpp"
#include "packages.hpp"

namespace kubeloop::image {

namespace fs = std::filesystem;

namespace {

using NameSet = std::set<std::string, std::less<>>;

/// Names as dpkg's lists have them: "libssl3:amd64", or "tzdata".
NameSet take_owners(const SystemRoot& root, Sources& files) {
  NameSet file_names;
  for (const fs::path& file : files) file_names.insert(file.filename());
  NameSet owners;
  for (const fs::path& list : root.list(root.at("/var/lib/dpkg/info"), "*.list")) {
    const std::string text = root.read(list).value_or("");
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
      if (!file_names.contains(line.substr(line.rfind('/') + 1))) continue;
      // A list may say /lib for what is in /usr/lib.
      const fs::path listed = root.at(line);
      const auto folder = root.resolve(listed.parent_path());
      if (folder && files.erase(*folder / listed.filename()) > 0) owners.insert(list.stem());
    }
  }
  return owners;
}

/// A paragraph of dpkg's status file, with only the fields that are true in an image too.
struct DebianRecord {
  void read(std::string_view line) {
    static constexpr std::array<std::string_view, 11> kept{
        "Package", "Status",  "Priority",    "Section",     "Maintainer", "Architecture",
        "Source",  "Version", "Built-Using", "Description", "Homepage"};
    const std::string_view field = line.substr(0, line.find(": "));
    if (field == line || std::ranges::find(kept, field) == kept.end()) return;
    const std::string_view value = line.substr(field.size() + 2);
    if (field == "Package") name = value;
    if (field == "Architecture") architecture = value;
    // Scanners pass over a package that this machine has on hold.
    text.append(field == "Status" ? "Status: install ok installed" : line).append("\n");
  }

  std::string name{};
  std::string architecture{};
  std::string text{};
};

/// `copies` has the place of each text so far. The packages of one source have the same, and
/// Boost's is larger than its libraries.
void add_copyright(const SystemRoot& root, const std::string& package, FileTree& tree,
                   std::map<std::string, fs::path>& copies) {
  const fs::path path = fs::path("/usr/share/doc") / package / "copyright";
  const auto copyright = root.read(root.at(path));
  if (!copyright || tree.has(path)) return;
  const auto [first, is_new] = copies.try_emplace(*copyright, path);
  if (!is_new) return tree.add_link(path, first->second);
  tree.add_file(path, *copyright);
  const fs::path shared = "/usr/share/common-licenses";
  for (const fs::path& licence : root.list(root.at(shared), "*")) {
    const fs::path place = shared / licence.filename();
    if (tree.has(place) || copyright->find(place.string()) == std::string::npos) continue;
    if (const auto text = root.read(licence)) tree.add_file(place, *text);
  }
}

}  // namespace

void add_debian_packages(const SystemRoot& root, Sources& files, FileTree& tree) {
  const fs::path status_file = "/var/lib/dpkg/status";
  const auto installed = root.read(root.at(status_file));
  if (!installed) return;
  const NameSet owners = take_owners(root, files);
  std::set<std::string> records;
  std::map<std::string, fs::path> copyrights;
  DebianRecord record;
  const std::string paragraphs = *installed + "\n\n";
  for (const std::string_view line : detail::split(paragraphs, '\n')) {
    record.read(line);
    if (!line.empty()) continue;
    if (owners.contains(record.name) || owners.contains(record.name + ":" + record.architecture)) {
      records.insert(record.text);
      add_copyright(root, record.name, tree, copyrights);
    }
    record = {};
  }
  std::string status;
  for (const std::string& text : records) status += text + "\n";
  if (!status.empty()) tree.add_file(status_file, status);
}

}  // namespace kubeloop::image
