#pragma once

#include <kubeloop/config/cluster_config.hpp>
#include <kubeloop/http/transport.hpp>

namespace kubeloop::detail {

/// Logs requests in with what `plugin` prints. A certificate goes to `transport`, in which the
/// chain behind `next` must end.
std::shared_ptr<RoundTripper> exec_link(const Loop& loop, const ExecPlugin& plugin,
                                        const ClusterConfig& config,
                                        std::shared_ptr<Transport> transport,
                                        std::shared_ptr<RoundTripper> next);

}  // namespace kubeloop::detail
