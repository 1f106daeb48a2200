// What makes a C++ type a Kubernetes object.
#pragma once

#include <kubeloop/object/api_resource.hpp>
#include <kubeloop/object/dynamic_object.hpp>
#include <kubeloop/object/object_key.hpp>

namespace kubeloop {

namespace detail {
template <class T>
concept UserResource = requires { kubeloop_kind(Tag<T>{}); };

/// Empty for DynamicObject.
ApiResource resource_of(const TypeTable& table);

/// The metadata of an object whose table is a resource's, or DynamicObject's.
ObjectMeta& metadata_of(const TypeTable& table, void* object);
const ObjectMeta& metadata_of(const TypeTable& table, const void* object);
}  // namespace detail

/// A kind that a server stores: a built-in one, a generated one, or a struct with
/// KUBELOOP_RESOURCE.
template <class T>
concept Resource = detail::UserResource<T> || requires { requires T::kubeloop_resource; };

/// A Resource, or DynamicObject.
template <class T>
concept WholeObject = Resource<T> || std::same_as<T, DynamicObject>;

/// Whatever a client or a cache can hold: a whole object, or its metadata alone.
template <class T>
concept Object = WholeObject<T> || std::same_as<T, PartialObjectMetadata>;

namespace detail {
template <class T>
struct NoObject : std::false_type {
  static_assert(sizeof(T*) == 0,
                "this type is no Kubernetes resource. A struct of your own needs "
                "KUBELOOP_RESOURCE(Type, group, version, plural) before its first use. For a "
                "Ref or another pointer, pass the object itself.");
};

/// Object, for the places where a type is first named: any other type is an error with the fix.
template <class T>
concept CheckedObject = Object<T> || NoObject<T>::value;
}  // namespace detail

/// T's group, version, kind, plural and scope.
template <Resource T>
ApiResource resource_of() {
  return detail::resource_of(*detail::table_of<T>());
}

/// An object that nobody can change, valid for as long as it is held; or null. Its address is not
/// an identity: two reads of one object may give two copies.
template <class T>
using Ref = std::shared_ptr<const T>;

}  // namespace kubeloop
