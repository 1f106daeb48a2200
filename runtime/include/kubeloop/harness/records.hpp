// What a fake cluster saw its operator do.
#pragma once

#include <kubeloop/base/duration.hpp>
#include <kubeloop/events/event_recorder.hpp>
#include <kubeloop/fake/request_info.hpp>
#include <kubeloop/object/object_key.hpp>
#include <optional>

namespace kubeloop::fake {

/// One request that the operator sent.
struct RecordedRequest {
  /// Its verb, its resource and its object.
  RequestInfo info{};
  /// The reply's status, or 0 if the operator got none.
  int status = 0;

  /// Whether it is for a resource, with any verb but get, list and watch.
  [[nodiscard]] bool is_write() const {
    return info.is_resource && info.verb != "get" && info.verb != "list" && info.verb != "watch";
  }
  /// As in "patch deployments default/web".
  [[nodiscard]] std::string to_string() const;
};

/// One reconcile that has ended.
struct RecordedReconcile {
  /// The name of the `controller` that ran it, and the `key` that it was for.
  std::string controller{};
  ObjectKey key{};
  /// The message of its failure. Empty if it succeeded.
  std::optional<std::string> error{};
  /// It threw TerminalError.
  bool terminal = false;
  /// What `Result::after` or a RetryError asked for.
  std::optional<Duration> delay{};
  /// The member of the fleet that it served. Empty for the home cluster.
  std::string cluster{};
  /// The name of the Replica that ran it.
  std::string replica{};
  /// What `Context::epoch` gave.
  std::int64_t epoch = 0;
};

/// A Kubernetes Event on the server, as `Objects::events` gives it.
struct RecordedEvent {
  /// The `kind` and the `key` of the object that it is about.
  std::string kind{};
  ObjectKey key{};
  /// `type`, `reason` and `message` are what was given to `record`.
  EventType type{};
  std::string reason{};
  std::string message{};
  /// How often it has happened. A repeat raises this, and makes no second Event.
  int count = 1;
};

}  // namespace kubeloop::fake
