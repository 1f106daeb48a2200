#pragma once

#include <string>
#include <string_view>

namespace kubeloop::codegen {

/// A snake_case C++ name for a wire name: "podIPs" gives pod_ips, and "namespace" namespace_.
std::string identifier(std::string_view wire_name);

}  // namespace kubeloop::codegen
