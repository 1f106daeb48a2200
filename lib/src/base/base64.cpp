#include "base/base64.hpp"

#include <openssl/evp.h>

#include <algorithm>

namespace kubeloop::detail {
namespace {

/// OpenSSL counts in `int`, so it gets pieces. This size is whole groups in both directions.
constexpr std::size_t base64_piece = std::size_t{12} << 20U;

using Base64Step = int (*)(unsigned char*, const unsigned char*, int);

std::optional<std::string> run_base64(Base64Step step, std::string_view input, std::size_t room) {
  std::string output(room + 1, '\0');
  std::size_t used = 0;
  while (!input.empty()) {
    const auto piece = input.substr(0, base64_piece);
    const int written =
        step(reinterpret_cast<unsigned char*>(&output[used]),
             reinterpret_cast<const unsigned char*>(piece.data()), static_cast<int>(piece.size()));
    if (written < 0) return std::nullopt;
    used += static_cast<std::size_t>(written);
    input.remove_prefix(piece.size());
  }
  output.resize(used);
  return output;
}

bool is_base64_digit(char c) {
  return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '+' ||
         c == '/';
}

}  // namespace

std::string encode_base64(std::string_view bytes) {
  return run_base64(EVP_EncodeBlock, bytes, (bytes.size() + 2) / 3 * 4).value_or("");
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::string digits{text};
  std::erase_if(digits, [](char c) { return c == '\n' || c == '\r' || c == ' ' || c == '\t'; });
  if (digits.size() % 4 != 0) return std::nullopt;

  // OpenSSL reads `=` as a zero wherever it stands, so the shape is checked here.
  const std::size_t padding =
      (digits.ends_with("=") ? 1U : 0U) + (digits.ends_with("==") ? 1U : 0U);
  const auto unpadded = std::string_view{digits}.substr(0, digits.size() - padding);
  if (!std::ranges::all_of(unpadded, is_base64_digit)) return std::nullopt;
  std::fill_n(digits.rbegin(), padding, 'A');

  auto bytes = run_base64(EVP_DecodeBlock, digits, digits.size() / 4 * 3);
  if (bytes) bytes->resize(bytes->size() - padding);
  return bytes;
}

std::optional<std::string> decode_base64_url(std::string_view text) {
  if (text.find_first_of("+/") != std::string_view::npos) return std::nullopt;
  std::string standard{text};
  std::ranges::replace(standard, '-', '+');
  std::ranges::replace(standard, '_', '/');
  standard.append((4 - standard.size() % 4) % 4, '=');
  return decode_base64(standard);
}

}  // namespace kubeloop::detail
