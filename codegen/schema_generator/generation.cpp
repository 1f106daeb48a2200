#include "generation.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/quote.hpp"
#include "base/text_file.hpp"
#include "package.hpp"

namespace kubeloop::codegen {
namespace {

namespace fs = std::filesystem;
using KindsByVersion = std::map<std::string, std::vector<KindSource>>;

void add_kind(KindSource kind, KindsByVersion& versions) {
  std::vector<KindSource>& kinds = versions[kind.resource.api_version()];
  const auto name_of = [](const KindSource& each) { return each.resource.kind; };
  const auto place = std::ranges::lower_bound(kinds, kind.resource.kind, {}, name_of);
  if (place == kinds.end() || place->resource.kind != kind.resource.kind) {
    kinds.insert(place, std::move(kind));
  } else if (place->crd != kind.crd || place->schema.node() != kind.schema.node()) {
    throw InputFault(kind.schema.node(),
                     fmt::format("{} of {} was already given, and differently", kind.resource.kind,
                                 kind.resource.api_version()));
  }
}

KindsByVersion kinds_by_version(std::span<const SchemaFile> inputs) {
  KindsByVersion versions;
  for (const SchemaFile& input : inputs) {
    bool any = false;
    for (const YamlDocument& document : input.documents()) {
      for (KindSource& kind : kinds_in(document.value)) {
        add_kind(std::move(kind), versions);
        any = true;
      }
    }
    if (!any) {
      throw Error(input.name() +
                  ": there is no CustomResourceDefinition here, and no OpenAPI v3 "
                  "document whose paths serve a kind");
    }
  }
  return versions;
}

GeneratedFiles files_for(const KindsByVersion& versions) {
  const BuiltInTypes built_in;
  GeneratedFiles files;
  for (const auto& [api_version, kinds] : versions) {
    const Package package = plan_package(kinds, built_in);
    if (!files.emplace(package.file_name + ".hpp", emit_package_header(package)).second) {
      throw InputFault(kinds.front().schema.node(),
                       fmt::format("{} and another version would both be {} in C++", api_version,
                                   package.cpp_namespace));
    }
    files.emplace(package.file_name + ".cpp", emit_package_source(package));
  }
  return files;
}

[[noreturn]] void fail_to_write(const fs::path& path, std::string_view cause) {
  throw Error(fmt::format("cannot write {}: {}", detail::quote(path.string()), cause));
}

bool needs_writing(const fs::path& path, const std::string& content) {
  constexpr std::size_t most_bytes = std::size_t{1} << 30U;
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (!fs::exists(status)) return true;
  const std::string present =
      fs::is_regular_file(status) ? detail::read_file(path, most_bytes) : "";
  if (!present.starts_with(generated_mark)) {
    fail_to_write(path,
                  "it is there already and was not generated. Move it, or choose another --out");
  }
  return present != content;
}

/// Files that wait beside their targets, and are removed unless they are put in place.
class StagedFiles {
 public:
  StagedFiles() = default;
  StagedFiles(const StagedFiles&) = delete;
  StagedFiles& operator=(const StagedFiles&) = delete;
  ~StagedFiles() {
    std::error_code ignored;
    for (const auto& [staged, target] : files_) fs::remove(staged, ignored);
  }

  void add(const fs::path& target, const std::string& content) {
    const fs::path staged = fmt::format("{}.{}.tmp", target.string(), ::getpid());
    std::FILE* file = std::fopen(staged.c_str(), "wbx");
    if (file == nullptr) fail_to_write(target, std::generic_category().message(errno));
    files_.emplace_back(staged, target);
    const bool written = std::fwrite(content.data(), 1, content.size(), file) == content.size();
    if (std::fclose(file) != 0 || !written)
      fail_to_write(target, std::generic_category().message(errno));
  }

  void put_in_place() const {
    for (const auto& [staged, target] : files_) {
      std::error_code error;
      fs::rename(staged, target, error);
      if (error) fail_to_write(target, error.message());
    }
  }

 private:
  std::vector<std::pair<fs::path, fs::path>> files_;
};

}  // namespace

GeneratedFiles generate_files(std::span<const SchemaFile> inputs) {
  try {
    return files_for(kinds_by_version(inputs));
  } catch (const InputFault& fault) {
    for (const SchemaFile& input : inputs) {
      if (const auto place = input.place_of(fault.node()))
        throw Error(*place + ": " + fault.what());
    }
    throw;
  }
}

void write_generated_files(const GeneratedFiles& files, const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail_to_write(folder, error.message());
  StagedFiles staged;
  for (const auto& [name, content] : files) {
    if (needs_writing(folder / name, content)) staged.add(folder / name, content);
  }
  staged.put_in_place();
}

}  // namespace kubeloop::codegen
