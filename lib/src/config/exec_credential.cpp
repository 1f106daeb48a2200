#include "config/exec_credential.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/object/time.hpp>
#include <kubeloop/object/yaml.hpp>

#include "base/base64.hpp"
#include "config/check_config.hpp"
#include "config/credential_file.hpp"
#include "config/environment.hpp"
#include "config/settings_reader.hpp"

namespace kubeloop::detail {
namespace {

JsonObject exec_cluster_info(const ExecPlugin& plugin, const ClusterConfig& config) {
  JsonObject cluster;
  cluster["server"] = config.server;
  if (!config.tls.server_name.empty()) cluster["tls-server-name"] = config.tls.server_name;
  if (config.tls.insecure_skip_verify) cluster["insecure-skip-tls-verify"] = true;
  if (!config.tls.certificate_authority.empty()) {
    cluster["certificate-authority-data"] =
        encode_base64(read_pem(config.tls.certificate_authority, "certificate authority"));
  }
  if (!config.proxy_url.empty()) cluster["proxy-url"] = config.proxy_url;
  if (config.disable_compression) cluster["disable-compression"] = true;
  cluster["config"] =
      plugin.cluster_extension.empty() ? Json() : parse_json(plugin.cluster_extension);
  return cluster;
}

Json parse_exec_output(std::string_view output) {
  try {
    if (Json document = parse_yaml(output); document.is_object()) return document;
  } catch (const DecodeError&) {
    throw CredentialError("its output is not JSON. It must print only an ExecCredential");
  }
  throw CredentialError("it printed no ExecCredential");
}

WallTime exec_credential_expiry(const std::string& text) {
  if (text.empty()) return WallTime::max();
  try {
    // WallTime spans fewer years than a timestamp does.
    constexpr auto last = std::chrono::floor<std::chrono::seconds>(WallTime::max());
    return std::clamp(Time::parse(text).time_point(), std::chrono::sys_seconds(), last);
  } catch (const Error&) {
    throw CredentialError("status.expirationTimestamp is not a time like 2030-01-02T03:04:05Z");
  }
}

}  // namespace

std::string exec_info(const ExecPlugin& plugin, const ClusterConfig& config, bool interactive) {
  JsonObject spec;
  if (plugin.provide_cluster_info) spec["cluster"] = exec_cluster_info(plugin, config);
  spec["interactive"] = interactive;
  JsonObject info;
  info["kind"] = "ExecCredential";
  info["apiVersion"] = plugin.api_version;
  info["spec"] = std::move(spec);
  return write_json(info);
}

ExecCredential parse_exec_credential(std::string_view output, std::string_view api_version) {
  const Json document = parse_exec_output(output);
  const SettingsReader fields(document);
  if (fields.text("apiVersion") != api_version) {
    throw CredentialError(fmt::format(
        "it did not answer in {}. Set exec.apiVersion to the version that it prints", api_version));
  }
  const SettingsReader status = fields.map("status");
  ExecCredential credential{.token = trimmed_setting(status.text("token")),
                            .identity = {.certificate_pem = status.text("clientCertificateData"),
                                         .key_pem = status.text("clientKeyData")},
                            .expires = exec_credential_expiry(status.text("expirationTimestamp"))};
  if (credential.identity.certificate_pem.empty() != credential.identity.key_pem.empty()) {
    throw CredentialError("it gave only one of clientCertificateData and clientKeyData");
  }
  if (credential.token.empty() && credential.identity.empty()) {
    throw CredentialError("it gave neither a token nor a client certificate");
  }
  if (!fits_in_header(credential.token)) {
    throw CredentialError("its token holds a line end or another control character");
  }
  return credential;
}

}  // namespace kubeloop::detail
