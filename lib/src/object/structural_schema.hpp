#pragma once

#include <kubeloop/object/detail/type_table.hpp>
#include <kubeloop/object/json.hpp>

namespace kubeloop::detail {

/// A type's schema, in the form that a CRD demands. Throws InvalidArgument for an option that names
/// something which is not there.
JsonObject structural_schema(const TypeTable& table);

/// "a,b" as ["a","b"].
JsonArray json_names(std::string_view list);

}  // namespace kubeloop::detail
