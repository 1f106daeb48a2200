// Refuses, with ConfigError, settings that contradict each other. Reads no file.
#pragma once

#include <kubeloop/config/cluster_config.hpp>
#include <string_view>

namespace kubeloop::detail {

inline constexpr std::string_view exec_api_v1 = "client.authentication.k8s.io/v1";
inline constexpr std::string_view exec_api_v1beta1 = "client.authentication.k8s.io/v1beta1";

void check_trust(const ServerTrust& trust);
void check_credentials(const Credentials& credentials);
void check_impersonation(const Impersonation& impersonation);

/// Whether the text can be sent in an HTTP header.
bool fits_in_header(std::string_view text);

}  // namespace kubeloop::detail
