#pragma once

#include "fake/schema/causes.hpp"
#include "fake/schema/schema.hpp"

namespace kubeloop::fake::detail {

/// Where a value breaks a custom schema. Whatever is the same in `before`, which may be null,
/// passes: a schema that grows stricter does not freeze the objects that are stored already.
Causes validate_value(const Schema& schema, const Json& value, const Json* before = nullptr,
                      std::string path = {});

}  // namespace kubeloop::fake::detail
