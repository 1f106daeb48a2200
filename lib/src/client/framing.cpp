#include "client/framing.hpp"

#include <kubeloop/client/rest_client.hpp>

#include "object/json_plain_run.hpp"
#include "object/json_text_decoder.hpp"
#include "object/protobuf.hpp"

namespace kubeloop::detail {
namespace {

constexpr std::string_view json_spaces = " \t\r\n";
constexpr std::size_t slice_bytes = std::size_t{32} << 10U;

[[noreturn]] void refuse_oversized_piece() {
  throw DecodeError("an object in the reply is larger than the limit of " +
                    std::to_string(max_reply_size >> 20U) + " MiB");
}

/// Skips `letters`, and says whether anything is left.
bool skip_pending(PendingBytes& pending, std::string_view letters) {
  const std::string_view text = pending.view();
  pending.take(std::min(text.find_first_not_of(letters), text.size()));
  return !pending.view().empty();
}

class JsonListSplitter final : public ListSplitter {
 public:
  explicit JsonListSplitter(ListSink& sink) : sink_(sink) {}

  void feed(std::string_view bytes) override {
    pending_.append(bytes);
    while (skip_pending(pending_, " \t\r\n,:") && step(pending_.view().front())) {
    }
  }

  ListMeta finish() override {
    if (expecting_ != Expecting::nothing) throw DecodeError("the list is cut short");
    // Any other object would otherwise pass for an empty list, and empty a cache.
    if (!is_list_) throw DecodeError("the reply is not a list");
    return std::move(metadata_);
  }

 private:
  enum class Expecting : std::uint8_t { opening, key, value, item, nothing };

  bool step(char next) {
    if (expecting_ == Expecting::opening && next == '{') return pass(Expecting::key);
    if (expecting_ == Expecting::key && next == '}') return pass(Expecting::nothing);
    if (expecting_ == Expecting::value && next == '[' && key_ == "\"items\"") {
      return pass(Expecting::item);
    }
    if (expecting_ == Expecting::item && next == ']') return pass(Expecting::key);
    if (expecting_ == Expecting::opening || expecting_ == Expecting::nothing) {
      throw DecodeError("the reply is not a JSON object");
    }
    const std::size_t length = scanner_.scan(pending_.view());
    if (length > 0) accept(pending_.take(length));
    return length > 0;
  }

  bool pass(Expecting then) {
    pending_.take(1);
    expecting_ = then;
    return true;
  }

  void accept(std::string_view value) {
    if (expecting_ == Expecting::item) {
      sink_.add({.encoding = Encoding::json, .bytes = value});
    } else if (expecting_ == Expecting::key) {
      key_ = value;
      is_list_ = is_list_ || key_ == "\"items\"";
      expecting_ = Expecting::value;
    } else {
      if (key_ == "\"metadata\"") metadata_ = from_json_text<ListMeta>(value);
      if (key_ == "\"kind\"" && value.ends_with("List\"")) is_list_ = true;
      expecting_ = Expecting::key;
    }
  }

  ListSink& sink_;
  PendingBytes pending_;
  JsonValueScanner scanner_;
  Expecting expecting_ = Expecting::opening;
  std::string key_;
  bool is_list_ = false;
  ListMeta metadata_;
};

/// An envelope's fields and a list's are all length-delimited. The envelope's field 2, the list,
/// is entered instead of being waited for.
class ProtobufListSplitter final : public ListSplitter {
 public:
  explicit ProtobufListSplitter(ListSink& sink) : sink_(sink) {}

  void feed(std::string_view bytes) override {
    pending_.append(bytes);
    if (!opened_) {
      if (pending_.view().size() < protobuf_magic.size()) return;
      if (pending_.take(protobuf_magic.size()) != protobuf_magic) refuse();
      opened_ = true;
    }
    while (step()) {
    }
  }

  ListMeta finish() override {
    if (!entered_ || list_left_ > 0 || !pending_.view().empty()) {
      throw DecodeError("the list is cut short");
    }
    return std::move(metadata_);
  }

 private:
  [[noreturn]] static void refuse() { throw DecodeError("the reply is not a protobuf list"); }

  static std::optional<std::uint64_t> varint(std::string_view bytes, std::size_t& at) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; at < bytes.size(); shift += 7) {
      if (shift > 56) refuse();
      const auto byte = static_cast<unsigned char>(bytes[at++]);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    return std::nullopt;
  }

  bool step() {
    const std::string_view bytes = pending_.view();
    std::size_t header = 0;
    const auto tag = varint(bytes, header);
    const auto length = varint(bytes, header);
    if (!tag || !length) return false;
    if ((*tag & 7U) != 2) refuse();
    const std::uint64_t number = *tag >> 3U;
    if (list_left_ == 0 && number == 2) {
      pending_.take(header);
      list_left_ = *length;
      entered_ = true;
      return true;
    }
    if (*length > max_reply_size) refuse_oversized_piece();
    if (bytes.size() < header + *length) return false;
    const std::string_view contents = pending_.take(header + *length).substr(header);
    if (list_left_ == 0) {
      if (number == 1 && !find_protobuf_field(contents, 2).ends_with("List")) refuse();
      return true;
    }
    if (header + *length > list_left_) refuse();
    list_left_ -= header + *length;
    if (number == 1) decode_message(ListMeta::kubeloop_table, contents, &metadata_);
    if (number == 2) sink_.add({.encoding = Encoding::protobuf, .bytes = contents});
    return true;
  }

  ListSink& sink_;
  PendingBytes pending_;
  bool opened_ = false;
  bool entered_ = false;
  std::uint64_t list_left_ = 0;
  ListMeta metadata_;
};

}  // namespace

Encoding encoding_of(const Headers& response_headers) {
  const bool protobuf =
      response_headers.get("Content-Type").value_or("").starts_with(protobuf_media_type);
  return protobuf ? Encoding::protobuf : Encoding::json;
}

std::string_view take_slice(std::string_view& bytes) {
  const std::string_view slice = bytes.substr(0, slice_bytes);
  bytes.remove_prefix(slice.size());
  return slice;
}

void PendingBytes::append(std::string_view bytes) {
  bytes_.erase(0, std::exchange(used_, 0));
  if (bytes_.size() > max_reply_size) refuse_oversized_piece();
  // One large object must not cost a watch its room for good.
  if (bytes_.empty() && bytes_.capacity() > 4 * slice_bytes) bytes_.shrink_to_fit();
  bytes_ += bytes;
}

std::string_view PendingBytes::take(std::size_t count) {
  const std::string_view taken = view().substr(0, count);
  used_ += taken.size();
  return taken;
}

std::size_t JsonValueScanner::scan(std::string_view text) {
  if (std::string_view("\"{[").find(text.front()) == std::string_view::npos) {
    // A number or a literal ends only where something else begins.
    const std::size_t end = text.substr(0, 1024).find_first_of(" \t\r\n,]}");
    if (end == std::string_view::npos && text.size() < 1024) return 0;
    if (end == 0 || end == std::string_view::npos) throw DecodeError("the reply is not JSON");
    return end;
  }
  // In a local, which can stay in a register.
  std::size_t at = at_;
  while (at < text.size()) {
    if (in_string_) {
      at = static_cast<std::size_t>(end_of_plain_run(&text[at], text.data() + text.size()) -
                                    text.data());
      if (at == text.size()) break;
      const char letter = text[at++];
      if (letter == '\\') ++at;
      in_string_ = letter != '"';
    } else if (const char letter = text[at++]; letter == '"') {
      in_string_ = true;
    } else if (letter == '{' || letter == '[') {
      ++depth_;
    } else if (letter == '}' || letter == ']') {
      --depth_;
    }
    if (depth_ == 0 && !in_string_) {
      at_ = 0;
      return at;
    }
  }
  at_ = at;
  return 0;
}

std::string_view find_json_member(std::string_view object, std::string_view key) {
  if (!object.starts_with('{')) throw DecodeError("expected a JSON object");
  object.remove_prefix(1);
  const auto next_value = [&object] {
    object.remove_prefix(std::min(object.find_first_not_of(" \t\r\n,:"), object.size()));
    if (object.empty() || object.front() == '}') return std::string_view();
    const std::string_view value = object.substr(0, JsonValueScanner().scan(object));
    object.remove_prefix(value.size());
    return value;
  };
  for (std::string_view name = next_value(); name.size() >= 2; name = next_value()) {
    const std::string_view value = next_value();
    if (name.substr(1, name.size() - 2) == key) return value;
  }
  return {};
}

std::unique_ptr<ListSplitter> make_list_splitter(Encoding encoding, ListSink& sink) {
  if (encoding == Encoding::json) return std::make_unique<JsonListSplitter>(sink);
  return std::make_unique<ProtobufListSplitter>(sink);
}

std::optional<WatchFrame> WatchSplitter::next() {
  if (encoding_ == Encoding::json) {
    if (!skip_pending(pending_, json_spaces)) return std::nullopt;
    if (pending_.view().front() != '{') throw DecodeError("a watch event is not a JSON object");
    const std::string_view event = pending_.take(scanner_.scan(pending_.view()));
    if (event.empty()) return std::nullopt;
    const std::string_view type = find_json_member(event, "type");
    return WatchFrame{.type = type.size() < 2 ? type : type.substr(1, type.size() - 2),
                      .object = find_json_member(event, "object")};
  }
  constexpr std::size_t prefix = 4;
  if (pending_.view().size() < prefix) return std::nullopt;
  std::size_t length = 0;
  for (const char byte : pending_.view().substr(0, prefix)) {
    length = length << 8U | static_cast<unsigned char>(byte);
  }
  if (length > max_reply_size) refuse_oversized_piece();
  if (pending_.view().size() < prefix + length) return std::nullopt;
  const std::string_view event = pending_.take(prefix + length).substr(prefix);
  return WatchFrame{.type = find_protobuf_field(event, 1),
                    .object = find_protobuf_field(find_protobuf_field(event, 2), 1)};
}

}  // namespace kubeloop::detail
