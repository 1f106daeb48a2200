#pragma once

#include <kubeloop/config/cluster_config.hpp>
#include <kubeloop/http/transport.hpp>

namespace kubeloop::detail {

/// Reads the files that `config` names. Throws ConfigError.
TransportOptions transport_options(const ClusterConfig& config);

/// Puts the links that `config` asks for in front of a transport made from `transport_options`.
std::shared_ptr<RoundTripper> credential_links(const Loop& loop, const ClusterConfig& config,
                                               const Logger& log,
                                               const std::shared_ptr<Transport>& transport);

}  // namespace kubeloop::detail
