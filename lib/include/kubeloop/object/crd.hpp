#pragma once

#include <kubeloop/object/resource.hpp>

namespace kubeloop {

namespace detail {
DynamicObject crd_for(const TypeTable& table);
}

/// The CustomResourceDefinition of a struct with KUBELOOP_RESOURCE. Members' initial values become
/// the schema's defaults, and a `status` member turns on the status subresource.
template <Resource T>
DynamicObject crd_for() {
  static_assert(detail::UserResource<T>, "a built-in kind has no CustomResourceDefinition");
  return detail::crd_for(*detail::table_of<T>());
}

}  // namespace kubeloop
