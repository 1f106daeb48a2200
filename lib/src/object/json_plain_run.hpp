#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

namespace kubeloop::detail {

/// The first byte from `at` that does not simply stand for itself in a JSON string: a quote, a
/// backslash, a control character or a byte beyond ASCII. `end` if there is none.
inline const char* end_of_plain_run(const char* at, const char* end) {
  if constexpr (std::endian::native == std::endian::little) {
    // Eight bytes at a time. Subtracting sets the top bit of a byte that is too small, and a borrow
    // disturbs only the bytes after that one.
    constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
    for (std::uint64_t word = 0; end - at >= 8; at += 8) {
      std::memcpy(&word, at, 8);
      const std::uint64_t quotes = (word ^ (ones * '"')) - ones;
      const std::uint64_t backslashes = (word ^ (ones * '\\')) - ones;
      const std::uint64_t controls = word - ones * ' ';
      const std::uint64_t found = (quotes | backslashes | controls | word) & (ones * 0x80);
      if (found != 0) return at + std::countr_zero(found) / 8;
    }
  }
  for (; at != end; ++at) {
    const auto byte = static_cast<unsigned char>(*at);
    if (byte < ' ' || byte >= 0x80 || byte == '"' || byte == '\\') break;
  }
  return at;
}

}  // namespace kubeloop::detail
