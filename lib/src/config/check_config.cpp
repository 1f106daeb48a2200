#include "config/check_config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/quote.hpp"

namespace kubeloop::detail {
namespace {

void check_pem_source(const PemSource& source, std::string_view key) {
  if (!source.data.empty() && !source.file.empty()) {
    throw ConfigError(fmt::format("both {0} and {0}-data are given. Keep one", key));
  }
}

void check_exec_plugin(const ExecPlugin& plugin) {
  if (plugin.command.empty()) throw ConfigError("exec has no command");
  if (plugin.api_version != exec_api_v1 && plugin.api_version != exec_api_v1beta1) {
    throw ConfigError(fmt::format(
        "exec.apiVersion is {}, and must be {} or {}. Update the plugin, and let it write the "
        "kubeconfig again",
        quote(plugin.api_version), exec_api_v1, exec_api_v1beta1));
  }
  const auto has_nul = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  bool cut_short = has_nul(plugin.command) || std::ranges::any_of(plugin.args, has_nul);
  for (const auto& [name, value] : plugin.env) {
    if (name.empty() || name.find('=') != std::string::npos) {
      throw ConfigError("a variable in exec.env has no name, or one with '=' in it");
    }
    cut_short = cut_short || has_nul(name) || has_nul(value);
  }
  if (cut_short) throw ConfigError("exec holds a NUL character, which no program can be given");
}

}  // namespace

bool fits_in_header(std::string_view text) {
  return std::ranges::none_of(
      text, [](unsigned char byte) { return (byte < 0x20 && byte != '\t') || byte == 0x7f; });
}

void check_trust(const ServerTrust& trust) {
  check_pem_source(trust.certificate_authority, "certificate-authority");
  if (trust.insecure_skip_verify && !trust.certificate_authority.empty()) {
    throw ConfigError(
        "both a certificate authority and insecure-skip-tls-verify are given. Keep one");
  }
}

void check_credentials(const Credentials& credentials) {
  check_pem_source(credentials.client_certificate, "client-certificate");
  check_pem_source(credentials.client_key, "client-key");
  if (!credentials.client_certificate.empty() && credentials.client_key.empty()) {
    throw ConfigError("the client certificate has no key. Add client-key or client-key-data");
  }
  const bool has_token = !credentials.token.empty() || !credentials.token_file.empty();
  if (has_token && !credentials.username.empty()) {
    throw ConfigError("both a token and a username are given. Keep one");
  }
  if (!fits_in_header(credentials.token)) {
    throw ConfigError("the token holds a line end or another control character");
  }
  if (credentials.exec && credentials.auth_provider) {
    throw ConfigError("both exec and auth-provider are given. Keep one");
  }
  if (credentials.exec) check_exec_plugin(*credentials.exec);
}

void check_impersonation(const Impersonation& impersonation) {
  if (impersonation.user.empty() &&
      !(impersonation.uid.empty() && impersonation.groups.empty() && impersonation.extra.empty())) {
    throw ConfigError("impersonating a UID, groups or extra fields needs a user. Set `as`");
  }
}

}  // namespace kubeloop::detail
