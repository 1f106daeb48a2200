#pragma once

#include <chrono>
#include <kubeloop/base/compiler.hpp>

namespace kubeloop {

/// A length of time. A coarser one, such as `30s`, converts to it.
using Duration = std::chrono::nanoseconds;
/// A moment on a loop's monotonic clock.
using TimePoint = std::chrono::time_point<std::chrono::steady_clock, Duration>;
/// A moment on the calendar.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

/// As a limit or a timeout: none at all.
inline constexpr Duration forever = Duration::max();

}  // namespace kubeloop
