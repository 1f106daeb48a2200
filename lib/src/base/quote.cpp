#include "base/quote.hpp"

#include <fmt/core.h>

namespace kubeloop::detail {
namespace {

void append_printable(std::string& out, char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  if (letter == '\n') {
    out += "\\n";
  } else if (letter == '\r') {
    out += "\\r";
  } else if (letter == '\t') {
    out += "\\t";
  } else if (byte < 0x20 || byte == 0x7f) {
    out += fmt::format("\\x{:02x}", byte);
  } else {
    out += letter;
  }
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  for (const char letter : text) append_printable(out, letter);
  return out;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 512;
  std::string out = "\"";
  for (const char letter : text.substr(0, longest)) {
    if (letter == '"' || letter == '\\') out += '\\';
    append_printable(out, letter);
  }
  out += text.size() > longest ? "\"..." : "\"";
  return out;
}

}  // namespace kubeloop::detail
