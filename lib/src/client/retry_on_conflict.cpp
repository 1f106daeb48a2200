#include <algorithm>
#include <kubeloop/client/retry_on_conflict.hpp>
#include <kubeloop/loop/loop.hpp>

namespace kubeloop::detail {

void check_conflict_retry(const ConflictRetryOptions& options) {
  if (options.attempts < 1 || options.delay < Duration() || options.max_delay < Duration()) {
    throw InvalidArgument("retry_on_conflict needs at least one attempt, and no negative delay");
  }
}

Task<> pause_after_conflict(ConflictRetryOptions options, int conflicts) {
  Duration delay = std::min(options.delay, options.max_delay);
  for (int doubled = 1; doubled < conflicts && delay < options.max_delay; ++doubled) {
    delay += std::min(delay, options.max_delay - delay);
  }
  const Loop loop = co_await this_loop();
  co_await sleep_for(loop.jitter(delay, 1));
}

}  // namespace kubeloop::detail
