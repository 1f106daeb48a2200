// What an exec plugin is told, and what it answers.
#pragma once

#include <kubeloop/config/cluster_config.hpp>
#include <kubeloop/http/tls.hpp>
#include <string_view>

namespace kubeloop::detail {

struct ExecCredential {
  std::string token{};
  TlsIdentity identity{};
  WallTime expires = WallTime::max();
};

/// The value of KUBERNETES_EXEC_INFO. Reads the CA's file if the plugin wants cluster information.
std::string exec_info(const ExecPlugin& plugin, const ClusterConfig& config, bool interactive);

/// Throws an Error that holds nothing of the output.
ExecCredential parse_exec_credential(std::string_view output, std::string_view api_version);

}  // namespace kubeloop::detail
