#pragma once

#include <kubeloop/leader/leader_elector.hpp>

namespace kubeloop::detail {

/// The options, checked, with the namespace and the identity filled in.
LeaderElectionOptions completed(LeaderElectionOptions options, const Client& client);

}  // namespace kubeloop::detail
