#include <kubeloop/client/token_bucket.hpp>
#include <limits>

#include "support/catch.hpp"

namespace kubeloop::token_bucket_test {
namespace {

using namespace std::chrono_literals;

constexpr TimePoint start{1h};

TEST_CASE("a token bucket allows its burst and then spaces callers evenly", "[client]") {
  TokenBucket bucket(10, 2);
  for (const Duration wait : {0ms, 0ms, 100ms, 200ms, 300ms}) CHECK(bucket.reserve(start) == wait);
  CHECK(bucket.reserve(start + 250ms) == 150ms);
}

TEST_CASE("a token bucket saves no more than its burst", "[client]") {
  TokenBucket bucket(10, 2);
  bucket.reserve(start);
  for (const Duration wait : {0ms, 0ms, 100ms}) CHECK(bucket.reserve(start + 24h) == wait);
}

TEST_CASE("a token bucket gains nothing from a moment in the past", "[client]") {
  TokenBucket bucket(1, 1);
  bucket.reserve(start);
  CHECK(bucket.reserve(start - 5s) == 1s);
  CHECK(bucket.reserve(start) == 2s);
}

TEST_CASE("a token bucket copes with extreme rates and refuses impossible ones", "[client]") {
  TokenBucket slow(1e-30, 1);
  slow.reserve(start);
  CHECK(slow.reserve(start) == forever);

  TokenBucket unlimited(std::numeric_limits<double>::infinity(), 1);
  for (const Duration at : {0s, 0s, 1s, 1s}) CHECK(unlimited.reserve(start + at) == 0s);

  CHECK_THROWS_AS(TokenBucket(0, 1), InvalidArgument);
  CHECK_THROWS_AS(TokenBucket(1, 0), InvalidArgument);
  CHECK_THROWS_AS(TokenBucket(std::numeric_limits<double>::quiet_NaN(), 1), InvalidArgument);
}

}  // namespace
}  // namespace kubeloop::token_bucket_test
