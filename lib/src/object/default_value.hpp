#pragma once

#include <kubeloop/object/detail/type_table.hpp>

namespace kubeloop::detail {

/// Makes a value what `T{}` is, initial values of a user's members included.
void restore_default(const TypeTable& table, void* value);

}  // namespace kubeloop::detail
