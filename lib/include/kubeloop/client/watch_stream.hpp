#pragma once

#include <kubeloop/client/detail/wire.hpp>

namespace kubeloop {

/// Whether this is the metadata of the bookmark that follows a watch-list's initial events.
bool ends_initial_events(const ObjectMeta& bookmark);

/// One change that a watch reports, or a bookmark.
template <Object T>
struct WatchEvent {
  /// What happened to `object`.
  WatchEventType type{};
  /// Its new state, or for `deleted` its last. For a bookmark, only `metadata` is filled in.
  T object{};
};

/// One open watch. Destroying it closes the watch. To follow a kind across broken connections, use
/// an informer.
template <Object T>
class WatchStream {
 public:
  WatchStream(std::unique_ptr<detail::WireWatch> wire, ApiResource resource)
      : wire_(std::move(wire)), resource_(std::move(resource)) {}

  /// Waits for the next event. Empty at the end, which a broken connection also is: watch again
  /// from the last resourceVersion. Throws ApiError if the server ends it with an error, such as
  /// `is_expired()`. After a DecodeError for one object, the stream goes on. The stream must
  /// outlive the task.
  Task<std::optional<WatchEvent<T>>> next() {
    const std::optional<detail::WireEvent> wire = co_await wire_->next();
    if (!wire) co_return std::nullopt;
    WatchEvent<T> event{.type = wire->type};
    if (wire->type == WatchEventType::bookmark) {
      event.object.metadata = detail::decode_wire_metadata(wire->object);
    } else {
      detail::decode_wire(wire->object, *detail::table_of<T>(), resource_, &event.object);
    }
    co_return event;
  }

 private:
  std::unique_ptr<detail::WireWatch> wire_;
  ApiResource resource_;
};

}  // namespace kubeloop
