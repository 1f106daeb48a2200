// From what a client sent to what a server holds.
#pragma once

#include "fake/schema/schema.hpp"

namespace kubeloop::fake::detail {

/// What becomes of a null in a custom object, where the schema allows none.
enum class StrayNulls : std::uint8_t { drop, keep };

/// Drops unknown fields, and returns their paths. A built-in type also takes the form that Go gives
/// it: no nulls, no optional zeros, every plain struct present, and quantities and times canonical.
/// Throws DecodeError if a value does not fit a built-in type.
std::vector<std::string> normalize(const Schema& schema, Json& value,
                                   StrayNulls nulls = StrayNulls::drop);

/// Gives every missing field of a normalized value its default.
void fill_defaults(const Schema& schema, Json& value);

}  // namespace kubeloop::fake::detail
