#pragma once

#include <kubeloop/config/cluster_config.hpp>
#include <string_view>

namespace kubeloop::detail {

/// The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY ask for on the way to `url`, by the rules
/// that kubectl follows. Empty for a direct connection.
std::string proxy_from_environment(std::string_view url, const Environment& environment);

}  // namespace kubeloop::detail
