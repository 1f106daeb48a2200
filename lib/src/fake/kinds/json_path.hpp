#pragma once

#include <kubeloop/object/json.hpp>
#include <string_view>

namespace kubeloop::fake::detail {

/// The first value at a JSONPath as CustomResourceDefinitions use them, or null. It may have keys
/// (`.spec.size`, `.a\.b`, `['a']`), indexes (`[0]`, `[-1]`, `[*]`) and filters (`[?(@.a=="b")]`).
const Json& first_at_path(const Json& root, std::string_view path);

/// Sets the value at a path that has only keys, making the objects on the way.
void set_at_path(Json& root, std::string_view path, Json value);

}  // namespace kubeloop::fake::detail
