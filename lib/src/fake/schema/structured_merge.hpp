// Values seen as sets of fields: the algebra under server-side apply.
#pragma once

#include "fake/schema/schema.hpp"
#include "object/field_set.hpp"

namespace kubeloop::fake::detail {

using kubeloop::detail::FieldSet;

/// Why a configuration cannot be merged, each as ".spec.colour: field not declared in schema".
std::vector<std::string> configuration_problems(const Schema& schema, const Json& configuration);

/// The fields that whoever applies this value comes to own.
FieldSet fields_of(const Schema& schema, const Json& value);

struct FieldChanges {
  /// Added or given another value.
  FieldSet written{};
  FieldSet removed{};
};
FieldChanges compare_fields(const Schema& schema, const Json& before, const Json& after);

/// Lays a configuration that has no problems over `target`.
void merge_configuration(const Schema& schema, Json& target, const Json& configuration);

/// Removes the fields that an applier owned `before` and that are now `owned` by nobody. An object
/// or list that this empties becomes null.
void remove_abandoned(const Schema& schema, Json& target, const FieldSet& before,
                      const FieldSet& owned);

/// The set, with whatever lies inside an atomic value replaced by that value. They differ only
/// after a schema has changed.
FieldSet fit_to_schema(const Schema& schema, const FieldSet& set);

}  // namespace kubeloop::fake::detail
