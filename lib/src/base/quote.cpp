#include "base/quote.hpp"

#include <fmt/core.h>

#include "base/utf8.hpp"

namespace kubeloop::detail {
namespace {

/// Moves the first character of `text` to `out`.
void take_printable(std::string& out, std::string_view& text) {
  if (text.front() >= ' ' && text.front() <= '~') {
    out += text.front();
    text.remove_prefix(1);
    return;
  }
  const auto [code, size, valid] = first_character(text);
  const std::string_view bytes = text.substr(0, size);
  text.remove_prefix(size);
  if (code == '\n') {
    out += "\\n";
  } else if (code == '\r') {
    out += "\\r";
  } else if (code == '\t') {
    out += "\\t";
  } else if (!valid || code < 0x20 || (code >= 0x7f && code < 0xa0)) {
    for (const char byte : bytes) out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  } else {
    out += bytes;
  }
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) take_printable(out, text);
  return out;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 512;
  const std::size_t left_out = text.size() > longest ? text.size() - longest : 0;
  std::string out = "\"";
  while (text.size() > left_out) {
    if (text.front() == '"' || text.front() == '\\') out += '\\';
    take_printable(out, text);
  }
  out += text.empty() ? "\"" : "\"...";
  return out;
}

}  // namespace kubeloop::detail
