// The built-in kinds, by name. A program that uses this links every table.
#pragma once

#include <kubeloop/object/detail/type_table.hpp>

namespace kubeloop::detail {

/// The Kubernetes release that the types come from, such as "1.34".
std::string_view built_in_release();

/// Every type that has an apiVersion and a kind. Those that a server stores have a plural.
std::span<const TypeTable* const> built_in_kinds();

/// Null if there is none.
const TypeTable* find_built_in_kind(std::string_view api_version, std::string_view kind);

}  // namespace kubeloop::detail
