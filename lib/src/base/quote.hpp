#pragma once

#include <string>
#include <string_view>

namespace kubeloop::detail {

/// `text` with its control characters escaped, so that it cannot end a line or steer a terminal.
std::string printable(std::string_view text);

/// A user's text for a message: in double quotes, escaped, and cut if it is very long.
std::string quote(std::string_view text);

}  // namespace kubeloop::detail
