#pragma once

#include <kubeloop/object/json.hpp>
#include <string_view>

namespace kubeloop::fake::detail {

using Defaulter = void (*)(Json& value);

/// What sets the defaults of a type such as "core.v1.Container", or null. It takes a normalized
/// object, and runs before the defaulters of that object's members.
Defaulter defaulter_of(std::string_view type_name);

}  // namespace kubeloop::fake::detail
