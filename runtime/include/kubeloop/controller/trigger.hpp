#pragma once

#include <cstdint>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/object/object_key.hpp>
#include <memory>
#include <string>
#include <vector>

namespace kubeloop {

class CacheEntry;

namespace detail {
struct TypeTable;

struct TriggerStates {
  const TypeTable* table = nullptr;
  std::shared_ptr<const CacheEntry> before{};
  std::shared_ptr<const CacheEntry> after{};
  /// Several changes lie between the two.
  bool merged = false;
};

/// A trigger waits until its source has been quiet for so long, but no longer than `longest`.
struct Debounce {
  /// Zero if it does not wait.
  Duration quiet{};
  Duration longest{};

  bool operator==(const Debounce&) const = default;
};
}  // namespace detail

/// One reason why a reconcile runs. It is for logs and people: a reconciler that acts on it goes
/// wrong after a restart, when every object is merely `added`.
struct Trigger {
  /// The first three are changes of an object. `retry` follows a failure, `timer` is the delay of a
  /// Result, `external` comes from a ControllerHandle, and `task` from a task of the object.
  enum class Cause : std::uint8_t { added, updated, deleted, resync, retry, timer, external, task };

  /// Decides which of the members below are set.
  Cause cause{};
  /// The `kind` and the `key` of the object that changed, where one did.
  std::string kind{};
  ObjectKey key{};
  /// The name of the object's task that asked for it, or that failed.
  std::string task{};
  /// For the library's own use.
  detail::TriggerStates detail_states{};
  detail::Debounce detail_debounce{};

  /// For `updated`: paths such as "spec.replicas", and never values.
  [[nodiscard]] std::vector<std::string> changed_fields() const;
  /// As in `Deployment web/blog updated (status.readyReplicas)`.
  [[nodiscard]] std::string to_string() const;
};

}  // namespace kubeloop
