#pragma once

#include <functional>
#include <kubeloop/base/duration.hpp>
#include <vector>

namespace kubeloop {

/// Says how long a key waits after a failure. `retries` counts that key's earlier failures since it
/// was last forgotten, so it is 0 at the first. A copy of a limiter shares no state with it.
using RateLimiter = std::function<Duration(int retries, TimePoint now)>;

/// Each key waits `first`, then twice as long at each further failure, and never more than `most`.
/// Throws InvalidArgument unless 0 < first <= most.
RateLimiter exponential_limiter(Duration first = std::chrono::milliseconds(5),
                                Duration most = std::chrono::seconds(1000));

/// Limits the retries of all keys together. Throws InvalidArgument unless both are above zero.
RateLimiter token_bucket_limiter(double per_second, int burst);

/// Asks every one of `limiters`, and takes the longest wait.
RateLimiter max_limiter(std::vector<RateLimiter> limiters);

}  // namespace kubeloop
