#pragma once

#include <kubeloop/object/field_path.hpp>
#include <kubeloop/object/json.hpp>

namespace kubeloop::detail {

/// An object as an apply sends it: only what was set, and the zeros that `zeros` names.
Json encode_apply_configuration(const TypeTable& table, const void* object,
                                std::span<const FieldChain> zeros);

/// The value of one field, whether or not its struct would write it.
Json encode_json_field(const Field& field, const void* object);

/// What a struct writes for one field, spellings aside, or nothing if it leaves the field out.
std::optional<Json> canonical_json_field(const TypeTable& table, const Field& field,
                                         const void* object);

}  // namespace kubeloop::detail
