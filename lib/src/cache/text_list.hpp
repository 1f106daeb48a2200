// Many short texts in one string, each after its length, so that they cost one allocation.
#pragma once

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>

namespace kubeloop::detail {

/// How much a text of that size adds to a list.
inline std::size_t room_of_text(std::size_t size) {
  return static_cast<std::size_t>(protozero::length_of_varint(size)) + size;
}

/// The caller then appends that many bytes.
inline void begin_text(std::string& list, std::size_t size) {
  protozero::add_varint_to_buffer(&list, size);
}

inline void append_text(std::string& list, std::string_view text) {
  begin_text(list, text.size());
  list += text;
}

/// Removes the first text from a list that `append_text` made, and gives it.
inline std::string_view take_text(std::string_view& list) {
  const char* start = list.data();
  const std::size_t size = protozero::decode_varint(&start, list.data() + list.size());
  list.remove_prefix(static_cast<std::size_t>(start - list.data()) + size);
  return {start, size};
}

inline std::string_view text_at(std::string_view list, std::size_t position) {
  for (; position > 0; --position) take_text(list);
  return take_text(list);
}

}  // namespace kubeloop::detail
