#pragma once

#include <optional>

#include "http/endpoint.hpp"

namespace kubeloop::detail {

/// Reads an address of ObserveOptions. Empty for one that opens no listener; the host is empty for
/// every interface. Throws InvalidArgument.
std::optional<Endpoint> parse_bind_address(std::string_view text);

}  // namespace kubeloop::detail
