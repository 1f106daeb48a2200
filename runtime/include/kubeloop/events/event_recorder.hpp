#pragma once

#include <kubeloop/client/client.hpp>

namespace kubeloop {

/// `warning` is for what may need someone's attention, and `normal` for all else.
enum class EventType : std::uint8_t { normal, warning };

/// The object that an Event is about. `kubectl describe` finds its Events by the UID.
struct EventSubject {
  /// `api_version` and `kind` say what the object is, as in "apps/v1" and "Deployment".
  std::string api_version{};
  std::string kind{};
  /// Empty for a cluster-scoped object, whose Events go to the namespace "default".
  std::string namespace_{};
  /// `name`, `uid` and `resource_version` are those in the object's metadata.
  std::string name{};
  std::string uid{};
  std::string resource_version{};
};

/// Who an EventRecorder says that it is, and how many Events it writes at most.
struct EventRecorderOptions {
  /// Who reports, as in "website-controller". Empty means the client's field manager.
  std::string component{};
  /// Which replica reports, such as the Pod's name.
  std::string instance{};
  /// How many Events may wait to be written. Further ones are dropped.
  std::size_t queue_limit = 1000;
  /// For each object and type, this many are written at once, and then one in each `refill`.
  int burst = 25;
  Duration refill = std::chrono::minutes(5);
};

/// Writes core/v1 Events in the background, for which it needs `create` and `patch` on `events`.
///
/// A repeat raises the count of the first Event. From the tenth different message for one object,
/// type and reason, messages share one Event. Events are for people and may be lost: a failed write
/// is logged and never thrown. The recorder belongs to its client's loop; copies share one queue.
class EventRecorder {
 public:
  /// Throws InvalidArgument unless the limits are above zero.
  explicit EventRecorder(Client client, EventRecorderOptions options = {});

  /// Queues an Event and returns at once. `reason` is one word, as in "ScaledUp", and is cut at 128
  /// bytes; `message` is cut at 1,024.
  void record(const EventSubject& subject, EventType type, std::string_view reason,
              std::string_view message);

  template <WholeObject T>
  void record(const T& object, EventType type, std::string_view reason, std::string_view message) {
    EventSubject subject{.namespace_ = object.metadata.namespace_,
                         .name = object.metadata.name,
                         .uid = object.metadata.uid,
                         .resource_version = object.metadata.resource_version};
    if constexpr (Resource<T>) {
      const ApiResource resource = resource_of<T>();
      subject.api_version = resource.api_version();
      subject.kind = resource.kind;
    } else {
      subject.api_version = object.api_version;
      subject.kind = object.kind;
    }
    record(subject, type, reason, message);
  }

  /// Writes Events as they are recorded, until it is cancelled. What is unwritten stays queued.
  [[nodiscard]] Task<> run();
  /// Returns once the queue is empty, with or without `run`. While the server cannot be reached,
  /// each Event is tried for two minutes, so give this a timeout.
  [[nodiscard]] Task<> flush();
  /// Whether nothing is queued or being written.
  [[nodiscard]] bool is_idle() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace kubeloop
