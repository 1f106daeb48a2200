#pragma once

#include <kubeloop/object/detail/user_table.hpp>

namespace kubeloop {

/// A Resource that is not built in: a struct with KUBELOOP_RESOURCE, or one that `kubeloop
/// generate` wrote.
template <class T>
concept CustomResource = detail::UserResource<T> || requires { requires T::kubeloop_custom; };

namespace detail {
DynamicObject crd_for(const TypeTable& table);
DynamicObject crd_for(std::span<const TypeTable* const> versions);

template <class First, class... Rest>
constexpr void check_versions() {
  constexpr const KindTable& first = user_kind_table<First>;
  static_assert(
      ((first.group == user_kind_table<Rest>.group && first.kind == user_kind_table<Rest>.kind &&
        first.plural == user_kind_table<Rest>.plural &&
        first.scope == user_kind_table<Rest>.scope) &&
       ...),
      "the versions of a CRD must have the same group, kind, plural and scope. Where the structs' "
      "names differ, give each .kind(\"Name\").");
  static_assert(((first.version != user_kind_table<Rest>.version) && ...),
                "two of these structs have the same version");
  if constexpr (sizeof...(Rest) > 1) check_versions<Rest...>();
}
}  // namespace detail

/// The CustomResourceDefinition of one or more versions of a kind. Members' initial values become
/// the schema's defaults, and a `status` member turns on the status subresource. Of several
/// versions, one must be marked `.storage()`. Throws InvalidArgument if an option names a field
/// that is not there.
///
/// A generated type gives the CRD that it came from, with all its versions.
template <Resource T, Resource... Others>
DynamicObject crd_for() {
  static_assert(CustomResource<T>, "a built-in kind has no CustomResourceDefinition");
  if constexpr (sizeof...(Others) > 0) {
    static_assert(detail::UserResource<T> && (detail::UserResource<Others> && ...),
                  "only structs with KUBELOOP_RESOURCE can be joined as versions. A generated type "
                  "gives its whole CRD alone.");
    detail::check_versions<T, Others...>();
    static_assert((int{detail::user_kind_table<T>.storage} + ... +
                   int{detail::user_kind_table<Others>.storage}) == 1,
                  "mark exactly one version with .storage()");
  }
  const std::array versions{detail::table_of<T>(), detail::table_of<Others>()...};
  return detail::crd_for(versions);
}

}  // namespace kubeloop
