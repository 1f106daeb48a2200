#include "config/kubeconfig_edit.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <kubeloop/object/yaml.hpp>
#include <thread>

#include "base/descriptor.hpp"
#include "base/quote.hpp"
#include "base/replace_file.hpp"
#include "base/text_file.hpp"
#include "config/resolve_context.hpp"
#include "object/lookup.hpp"

namespace kubeloop::detail {
namespace {

std::vector<Json> kubeconfig_documents(std::string_view bytes) {
  std::vector<Json> documents;
  for (YamlDocument& document : parse_yaml_documents(bytes)) {
    documents.push_back(std::move(document.value));
  }
  return documents;
}

/// The `auth-provider.config` of each user that has one.
std::map<std::string, JsonObject*> provider_configs_in(std::vector<Json>& documents) {
  std::map<std::string, JsonObject*> configs;
  Json* users = documents.empty() ? nullptr : lookup::find(documents.front(), "users");
  if (users == nullptr || !users->is_array()) return configs;
  for (Json& user : users->get_array()) {
    Json* provider = lookup::find(user, "user", "auth-provider");
    if (provider == nullptr || !provider->is_object()) continue;
    configs[SettingsReader(user).text("name")] = &lookup::make(*provider, "config");
  }
  return configs;
}

/// One setting's change. It tries edits of the text, and keeps the first that parses to the wanted
/// document, so it needs no knowledge of YAML to be safe.
class ProviderSettingEdit {
 public:
  ProviderSettingEdit(std::string_view text, const std::string& user, const std::string& key,
                      const std::string& value)
      : text_(text),
        key_(key),
        quoted_(write_json(Json(value))),
        wanted_(kubeconfig_documents(text)),
        wanted_by_aliases_(wanted_) {
    const auto configs = provider_configs_in(wanted_);
    if (!configs.contains(user)) {
      throw ConfigError("it no longer has an auth-provider for user " + quote(user));
    }
    before_ = *configs.at(user);
    (*configs.at(user))[key] = value;
    // Users that share one anchored entry change together.
    for (const auto& [name, config] : provider_configs_in(wanted_by_aliases_)) {
      if (*config == before_) (*config)[key] = value;
    }
  }

  [[nodiscard]] std::string result() const {
    if (auto edited = before_.contains(key_) ? replaced() : inserted()) return *std::move(edited);
    std::string afresh;
    for (const Json& document : wanted_) {
      afresh += (afresh.empty() ? "" : "---\n") + write_yaml(document);
    }
    return afresh;
  }

 private:
  static constexpr std::size_t none = std::string_view::npos;

  [[nodiscard]] std::vector<std::size_t> places_of(std::string_view part) const {
    std::vector<std::size_t> places;
    if (part.empty()) return places;
    for (std::size_t at = text_.find(part); at != none; at = text_.find(part, at + 1)) {
      places.push_back(at);
    }
    return places;
  }

  [[nodiscard]] std::optional<std::string> attempt(std::size_t from, std::size_t to,
                                                   std::string_view part) const {
    std::string edited = std::string(text_).replace(from, to - from, part);
    try {
      std::vector<Json> documents = kubeconfig_documents(edited);
      provider_configs_in(documents);  // Fills in empty configs, as was done for the wanted ones.
      if (documents != wanted_ && documents != wanted_by_aliases_) return std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
    return edited;
  }

  /// The end of the one-line scalar that starts at `start`.
  [[nodiscard]] std::size_t scalar_end(std::size_t start) const {
    if (text_[start] != '"' && text_[start] != '\'') {
      return std::min(text_.find_first_of(" \t\r\n,}", start), text_.size());
    }
    return std::min(text_.find(text_[start], start + 1), text_.size() - 1) + 1;
  }

  [[nodiscard]] std::optional<std::string> replaced() const {
    const std::string old = SettingsReader(Json(before_)).text(key_);
    const std::string_view bare = std::string_view(quoted_).substr(1, quoted_.size() - 2);
    for (const std::size_t at : places_of(old)) {
      if (auto edited = attempt(at, at + old.size(), bare)) return edited;
    }
    for (const std::size_t at : places_of(key_)) {
      const std::size_t colon = text_.find(':', at);
      const std::size_t start = colon == none ? none : text_.find_first_not_of(' ', colon + 1);
      if (start == none) continue;
      if (auto edited = attempt(colon + 1, scalar_end(start), ' ' + quoted_)) return edited;
    }
    return std::nullopt;
  }

  /// Puts the setting before the first one that is there.
  [[nodiscard]] std::optional<std::string> inserted() const {
    if (before_.empty()) return std::nullopt;
    const std::string_view line_end = text_.find("\r\n") == none ? "\n" : "\r\n";
    for (std::size_t at : places_of(before_.begin()->key())) {
      if (at > 0 && (text_[at - 1] == '"' || text_[at - 1] == '\'')) --at;
      const std::size_t line = text_.rfind('\n', at) + 1;
      const std::string block =
          fmt::format("{}: {}{}{}", key_, quoted_, line_end, text_.substr(line, at - line));
      if (auto edited = attempt(at, at, block)) return edited;
      const std::string flow = fmt::format("{}: {}, ", write_json(Json(key_)), quoted_);
      if (auto edited = attempt(at, at, flow)) return edited;
    }
    return std::nullopt;
  }

  std::string_view text_;
  std::string key_;
  std::string quoted_;
  std::vector<Json> wanted_;
  std::vector<Json> wanted_by_aliases_;
  JsonObject before_;
};

/// The file beside a kubeconfig that kubectl holds while it writes.
class KubectlLock {
 public:
  /// One that stays for two seconds was left by a crash, and is no reason to lose a token.
  explicit KubectlLock(const std::filesystem::path& kubeconfig)
      : path_(kubeconfig.string() + ".lock") {
    for (int attempt = 0; attempt < 100; ++attempt) {
      file_ = Descriptor(::open(path_.c_str(), O_CREAT | O_EXCL | O_RDONLY | O_CLOEXEC, 0));
      if (file_.is_open() || errno != EEXIST) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
  KubectlLock(const KubectlLock&) = delete;
  KubectlLock& operator=(const KubectlLock&) = delete;
  ~KubectlLock() {
    if (file_.is_open()) ::unlink(path_.c_str());
  }

 private:
  std::string path_;
  Descriptor file_;
};

/// False also for a pipe, which can be read only once.
bool has_kubeconfig_file(const AuthProviderConfig& provider) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(provider.kubeconfig, ignored);
}

}  // namespace

std::string with_provider_settings(std::string bytes, const std::string& user,
                                   const AuthProviderSettings& changed) {
  for (const auto& [key, value] : changed) {
    bytes = ProviderSettingEdit(bytes, user, key, value).result();
  }
  return bytes;
}

AuthProviderSettings saved_provider_settings(const AuthProviderConfig& provider) {
  if (!has_kubeconfig_file(provider)) return {};
  MergedKubeconfig file;
  file.add_file(provider.kubeconfig);
  const auto user = file.users.find(provider.user);
  if (user == file.users.end()) return {};
  return auth_provider_settings(SettingsReader(user->second.body));
}

void save_provider_settings(const AuthProviderConfig& provider,
                            const AuthProviderSettings& changed) {
  if (provider.kubeconfig.empty()) return;
  try {
    if (!has_kubeconfig_file(provider)) throw ConfigError("it is not a file");
    const KubectlLock lock(provider.kubeconfig);
    replace_file(provider.kubeconfig,
                 with_provider_settings(read_file(provider.kubeconfig, max_kubeconfig_bytes),
                                        provider.user, changed));
  } catch (const Error& error) {
    throw ConfigError(fmt::format("cannot save the renewed login in {}: {}",
                                  quote(provider.kubeconfig.string()), error.what()));
  }
}

}  // namespace kubeloop::detail
