#pragma once

#include <cstddef>

namespace kubeloop::detail {

/// The tasks that were spawned, on any loop of this process, and have not been released yet.
std::size_t live_tasks();

}  // namespace kubeloop::detail
