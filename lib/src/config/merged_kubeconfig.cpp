#include "config/merged_kubeconfig.hpp"

#include <fmt/core.h>

#include <kubeloop/object/yaml.hpp>
#include <set>

#include "base/quote.hpp"
#include "base/text_file.hpp"
#include "config/settings_reader.hpp"

namespace kubeloop::detail {
namespace {

void check_is_kubeconfig(const SettingsReader& document) {
  if (const std::string kind = document.text("kind"); !kind.empty() && kind != "Config") {
    throw ConfigError("its kind is " + quote(kind) + ", and a kubeconfig's is \"Config\"");
  }
  if (const std::string version = document.text("apiVersion");
      !version.empty() && version != "v1") {
    throw ConfigError("its apiVersion is " + quote(version) + ", and only \"v1\" is known");
  }
}

void merge_kubeconfig_entries(KubeconfigEntries& merged, const SettingsReader& document,
                              const std::string& noun, const std::filesystem::path& file) {
  std::set<std::string> seen;
  for (const SettingsReader& item : document.maps(noun + 's')) {
    const std::string name = item.text("name");
    if (!seen.insert(name).second) {
      throw ConfigError(
          fmt::format("it defines {} {} twice. Remove or rename one", noun, quote(name)));
    }
    std::string description = noun + ' ' + quote(name);
    if (!file.empty()) description += " in " + quote(file.string());
    merged.emplace(
        name, KubeconfigEntry{
                  .body = item.value(noun), .file = file, .description = std::move(description)});
  }
}

}  // namespace

Json parse_kubeconfig_document(std::string_view bytes) {
  std::vector<YamlDocument> documents = parse_yaml_documents(bytes);
  // Like kubectl, read only the first.
  return documents.empty() ? Json() : std::move(documents.front().value);
}

void MergedKubeconfig::add_file(const std::filesystem::path& path) {
  std::string bytes;
  try {
    bytes = read_file(path, max_kubeconfig_bytes);
  } catch (const Error& error) {
    throw ConfigError(std::string("cannot load the kubeconfig: ") + error.what());
  }
  add_text(bytes, std::filesystem::absolute(path));
}

void MergedKubeconfig::add_text(std::string_view bytes, const std::filesystem::path& file) {
  try {
    if (bytes.size() > max_kubeconfig_bytes) throw ConfigError("it is larger than 64 MiB");
    const Json root = parse_kubeconfig_document(bytes);
    const SettingsReader document(root);
    check_is_kubeconfig(document);
    merge_kubeconfig_entries(clusters, document, "cluster", file);
    merge_kubeconfig_entries(users, document, "user", file);
    merge_kubeconfig_entries(contexts, document, "context", file);
    if (current_context.empty()) current_context = document.text("current-context");
    if (!file.empty()) {
      description += (description.ends_with("kubeconfig") ? " " : " with ") + quote(file.string());
    }
  } catch (const Error& error) {
    throw ConfigError(fmt::format("cannot load the kubeconfig{}: {}",
                                  file.empty() ? "" : ' ' + quote(file.string()), error.what()));
  }
}

}  // namespace kubeloop::detail
