// The memory that an object takes once it is decoded, which its size on the wire does not tell:
// `{}` in a list becomes a struct of hundreds of bytes.
#pragma once

#include <kubeloop/object/detail/type_table.hpp>
#include <kubeloop/object/json.hpp>
#include <limits>

namespace kubeloop::detail {

struct KeptFields;

inline constexpr std::size_t max_decoded_bytes = std::size_t{32} << 20U;

class TooLargeToDecode : public DecodeError {
 public:
  using DecodeError::DecodeError;
};

/// Whether `max_decoded_bytes` holds for a value of that type. It does for every kind of object but
/// CRDs, which only administrators write. Metadata alone must always be readable.
bool has_size_limit(const TypeTable& root);

/// Counts what a decoder is about to take from the heap, and throws TooLargeToDecode before that
/// passes the limit. A copy counts on by itself, which suits what is soon freed.
class DecodedSize {
 public:
  /// With no limit.
  DecodedSize() = default;
  explicit DecodedSize(const TypeTable& root);
  /// For a document, with a limit of its own.
  DecodedSize(std::string_view name, std::size_t limit)
      : name_(name), limit_(limit), room_(limit) {}

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  void add(std::size_t more) {
    bytes_ += more;
    if (bytes_ > room_) refuse();
  }
  /// For a std::string of that length.
  void add_text(std::size_t length) {
    if (length > longest_inline_text) add(block(length + 1));
  }

  // The parts of a document. Each value takes a place, whatever else it needs.
  void add_json_place() { add(sizeof(Json)); }
  void add_json_text(std::size_t length) {
    if (length >= longest_inline_text) add(block(length + 9));
  }
  void add_json_key(std::size_t length) { add(20 + block(length + 1)); }
  void add_json_container(std::size_t items) { add(items == 0 ? 0 : 32); }
  /// For one more member of an object that grows by itself, besides its value.
  void add_json_member(const JsonObject& object, std::string_view key) {
    add(object.empty() ? 32 : 20);
    add_json_key(key.size());
  }
  void add_json(const Json& whole);

  /// ContainerAccess::insert.
  void* insert(const TypeTable& container, void* value, std::string_view key = {});
  /// KeptFields::ensure.
  KeptFields& kept_fields(const TypeTable& table, void* value);

 private:
  static constexpr std::size_t longest_inline_text = 15;

  /// What malloc takes for that many bytes.
  static constexpr std::size_t block(std::size_t size) {
    return size <= 24 ? 32 : (size + 23) & ~std::size_t{15};
  }

  void set_room_aside(const TypeTable& element);
  [[noreturn]] void refuse() const;

  std::string_view name_;
  std::size_t bytes_ = 0;
  std::size_t limit_ = std::numeric_limits<std::size_t>::max();
  /// The limit, less what is set aside.
  std::size_t room_ = limit_;
};

}  // namespace kubeloop::detail
