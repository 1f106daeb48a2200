#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kubeloop::detail {

/// The texts of the code 299 items in one Warning header. A malformed item ends the list.
std::vector<std::string> parse_warnings(std::string_view header);

}  // namespace kubeloop::detail
