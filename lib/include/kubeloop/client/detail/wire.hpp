// Objects as they come off the wire, before anyone has chosen to decode them.
#pragma once

#include <kubeloop/loop/task.hpp>
#include <kubeloop/object/resource.hpp>
#include <memory>
#include <string_view>

namespace kubeloop {

/// What a watch reports. A `bookmark` tells of no change, only of a newer resourceVersion.
enum class WatchEventType : std::uint8_t { added, modified, deleted, bookmark };

namespace detail {

enum class Encoding : std::uint8_t { json, protobuf };

/// JSON text, or a protobuf message with no envelope. It does not own its bytes.
struct WireObject {
  Encoding encoding{};
  std::string_view bytes{};
};

/// Decodes into a default value. A dynamic object that names no kind gets that of `resource`.
/// Throws DecodeError, which names the object if its metadata can be read.
void decode_wire(const WireObject& wire, const TypeTable& table, const ApiResource& resource,
                 void* object);
/// The same for an item of a list that is held whole. `excess` starts at zero for each list. Throws
/// DecodeError also once its items are out of all proportion to their bytes.
void decode_list_item(const WireObject& wire, const TypeTable& table, const ApiResource& resource,
                      void* object, std::size_t& excess);
/// Works whatever the rest of the object holds. Throws DecodeError.
ObjectMeta decode_wire_metadata(const WireObject& wire);

struct WireEvent {
  WatchEventType type{};
  /// Valid until the next event is asked for.
  WireObject object{};
};

class WireWatch {
 public:
  virtual ~WireWatch() = default;
  /// Empty at the end, which a broken connection or the deadline also is. Throws ApiError for an
  /// error event and DecodeError for broken framing; both end the watch. It does not suspend while
  /// events are at hand.
  virtual Task<std::optional<WireEvent>> next() = 0;
};

/// Takes a list's items as they arrive.
class ListSink {
 public:
  virtual ~ListSink() = default;
  virtual void add(const WireObject& item) = 0;
  /// The list begins again: forget the items so far.
  virtual void restart() = 0;
};

}  // namespace detail
}  // namespace kubeloop
