#pragma once

#include <array>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/controller/trigger.hpp>
#include <optional>
#include <string_view>

namespace kubeloop::detail {

/// A change that a reconcile made itself, and that may therefore be no news to its key.
struct Echo {
  std::string kind{};
  ObjectKey key{};
  std::string resource_version{};
  /// Otherwise it is no news only if it moved nothing but timestamps.
  bool whatever_changed = false;
};

/// How one reconcile ended.
struct ReconcileReport {
  enum class Outcome : std::uint8_t {
    done,
    after,
    error,
    terminal,
    timeout,
    /// It needs a cache that is still loading. That is neither a success nor a failure.
    parked,
  };

  std::string controller{};
  std::string cluster{};
  ObjectKey key{};
  std::string id{};
  std::vector<Trigger> triggers{};
  Outcome outcome{};
  /// For `after`, and for an `error` that brought its own.
  std::optional<Duration> delay{};
  /// What the server asked for with Retry-After.
  Duration least_delay{};
  /// The key should run again when one of the controller's caches loads, fails, comes or goes.
  bool depends_on_caches = false;
  std::vector<Echo> echoes{};
  std::string error{};
  Duration took{};
  std::int64_t epoch = 0;

  [[nodiscard]] std::string_view outcome_name() const {
    static constexpr std::array names{"done", "after", "error", "terminal", "timeout", "parked"};
    return names.at(static_cast<std::size_t>(outcome));
  }
  [[nodiscard]] bool failed() const {
    return outcome == Outcome::error || outcome == Outcome::terminal || outcome == Outcome::timeout;
  }
};

}  // namespace kubeloop::detail
