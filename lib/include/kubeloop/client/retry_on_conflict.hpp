#pragma once

#include <kubeloop/client/api_error.hpp>
#include <kubeloop/loop/task.hpp>
#include <type_traits>

namespace kubeloop {

/// How often `retry_on_conflict` tries, and how long it waits between tries.
struct ConflictRetryOptions {
  /// How many tries there are at most, the first included.
  int attempts = 8;
  /// The wait after the first conflict. It doubles up to `max_delay`, and each wait is stretched by
  /// a random factor from 1 to 2, so that rivals fall out of step.
  Duration delay = std::chrono::milliseconds(10);
  Duration max_delay = std::chrono::seconds(1);
};

namespace detail {
void check_conflict_retry(const ConflictRetryOptions& options);
Task<> pause_after_conflict(ConflictRetryOptions options, int conflicts);
}  // namespace detail

/// Awaits `attempt()` again for as long as it throws an ApiError that `is_conflict()`, and gives
/// its result. The last conflict, and any other failure, is thrown.
///
/// Each attempt must read the object afresh from the server. `attempt` is kept alive to the end, so
/// it may be a capturing lambda.
template <std::invocable Attempt>
std::invoke_result_t<Attempt&> retry_on_conflict(Attempt attempt,
                                                 ConflictRetryOptions options = {}) {
  detail::check_conflict_retry(options);
  for (int tried = 1;; ++tried) {
    try {
      co_return co_await attempt();
    } catch (const ApiError& error) {
      if (!error.is_conflict() || tried == options.attempts) throw;
    }
    co_await detail::pause_after_conflict(options, tried);
  }
}

}  // namespace kubeloop
