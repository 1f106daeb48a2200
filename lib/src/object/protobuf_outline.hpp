#pragma once

#include <cstdint>
#include <kubeloop/object/detail/type_table.hpp>
#include <string_view>
#include <vector>

namespace kubeloop::detail {

/// All that it takes to see that a built-in type's message would decode, in a few kilobytes. The
/// field tables have the same in thirty times the room, and reading those from memory takes longer
/// than the checking does.
class ProtobufOutline {
 public:
  /// It is made at the first call, and never changes. Thread-safe.
  static const ProtobufOutline& of(const TypeTable& table);

  /// True only if `decode_message` would accept the bytes. That is so for what API servers send,
  /// unless it has thousands of fields. Only the decoder can judge the rest, and say what is wrong.
  [[nodiscard]] bool vouches_for(std::string_view message) const;

 private:
  class Builder;
  class Walk;

  enum class Content : std::uint8_t {
    /// No field has that number, so it may hold anything.
    unknown,
    integer,
    /// One, or many packed into one field.
    integers,
    unix_seconds,
    real,
    text,
    quantity,
    message,
  };

  /// What the field of one number holds. The numbers of one message lie side by side, from 1 up.
  struct Slot {
    Content content = Content::unknown;
    /// Of a message: how many slots it has, and the place of the first.
    std::uint16_t count = 0;
    std::uint32_t first = 0;
  };

  std::vector<Slot> slots_;
  Slot root_;
};

}  // namespace kubeloop::detail
