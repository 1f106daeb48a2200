#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace kubeloop::detail {

inline constexpr char32_t replacement_character = 0xFFFD;

struct Utf8Character {
  char32_t code{replacement_character};
  /// How many bytes it takes. A byte that starts no valid sequence is a character of its own.
  std::size_t size{1};
  bool valid{};
};

/// The character that `text`, which is not empty, starts with.
Utf8Character first_character(std::string_view text);

bool is_utf8(std::string_view text);

void append_utf8(std::string& text, char32_t code);

/// `text` with the replacement character for each byte that is not UTF-8.
std::string repair_utf8(std::string_view text);

}  // namespace kubeloop::detail
