#pragma once

#include <chrono>
#include <kubeloop/base/compiler.hpp>

namespace kubeloop {

using Duration = std::chrono::nanoseconds;
/// A moment on a loop's monotonic clock.
using TimePoint = std::chrono::time_point<std::chrono::steady_clock, Duration>;
/// A moment on the calendar.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

/// As a limit: no limit.
inline constexpr Duration forever = Duration::max();

}  // namespace kubeloop
