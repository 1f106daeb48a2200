#pragma once

#include <optional>

#include "http/endpoint.hpp"

namespace kubeloop::detail {

/// Reads an address of ObserveOptions. Empty for one that opens no listener; the host is empty for
/// every interface. Throws InvalidArgument.
std::optional<Endpoint> parse_bind_address(std::string_view text);

/// The host of a bind address, or the address of every interface if it has none.
std::string host_to_listen_on(const Endpoint& place);

}  // namespace kubeloop::detail
