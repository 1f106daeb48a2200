#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kubeloop::detail {

/// Standard base64, padded, on one line.
std::string encode_base64(std::string_view bytes);

/// Reads standard, padded base64, skipping line ends and blanks. Empty if `text` is anything else.
std::optional<std::string> decode_base64(std::string_view text);

/// Reads the URL-safe alphabet, with or without padding, as the parts of a JWT are written.
std::optional<std::string> decode_base64_url(std::string_view text);

}  // namespace kubeloop::detail
