#pragma once

#include <kubeloop/object/detail/type_table.hpp>
#include <kubeloop/object/json.hpp>

namespace kubeloop::detail {

/// The JSON patch that does to `sent` what a handler did to the value decoded from it, which was
/// `before` and is now `after`. All else stays as it was sent: fields that the type does not know,
/// fields that are absent, and the spelling of values.
Json mutation_patch(const TypeTable& table, const Json& sent, const void* before,
                    const void* after);

}  // namespace kubeloop::detail
