// Cuts replies into objects as their bytes arrive. All throw DecodeError, and know no sockets.
#pragma once

#include <kubeloop/client/detail/wire.hpp>
#include <kubeloop/http/headers.hpp>

namespace kubeloop::detail {

Encoding encoding_of(const Headers& response_headers);

/// Removes as much from the front as a splitter should be fed at once. It copies what it is fed,
/// and would keep the room for a whole burst.
std::string_view take_slice(std::string_view& bytes);

/// Bytes that have arrived and are not yet used. It refuses to hold more than one piece's limit.
class PendingBytes {
 public:
  /// Ends the validity of earlier views.
  void append(std::string_view bytes);
  [[nodiscard]] std::string_view view() const { return std::string_view(bytes_).substr(used_); }
  std::string_view take(std::size_t count);

 private:
  std::string bytes_;
  std::size_t used_ = 0;
};

/// Finds where one JSON value ends, without parsing it or looking at any byte twice.
class JsonValueScanner {
 public:
  /// `text` begins with the value, and is no shorter than at the last call. Gives the value's
  /// length and starts afresh, or 0 if more is needed.
  std::size_t scan(std::string_view text);

 private:
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  bool in_string_ = false;
};

/// The text of one member of a whole JSON object; empty if it has none.
std::string_view find_json_member(std::string_view object, std::string_view key);

/// Hands a list's items to a sink one by one.
class ListSplitter {
 public:
  virtual ~ListSplitter() = default;
  virtual void feed(std::string_view bytes) = 0;
  /// Throws unless the list was whole.
  virtual ListMeta finish() = 0;
};
std::unique_ptr<ListSplitter> make_list_splitter(Encoding encoding, ListSink& sink);

/// One event of a watch. Its object is as a single object's reply would be.
struct WatchFrame {
  std::string_view type;
  std::string_view object;
};

class WatchSplitter {
 public:
  explicit WatchSplitter(Encoding encoding) : encoding_(encoding) {}

  /// Ends the validity of earlier frames.
  void feed(std::string_view bytes) { pending_.append(bytes); }
  /// Empty if more bytes are needed.
  std::optional<WatchFrame> next();

 private:
  Encoding encoding_;
  PendingBytes pending_;
  JsonValueScanner scanner_;
};

}  // namespace kubeloop::detail
