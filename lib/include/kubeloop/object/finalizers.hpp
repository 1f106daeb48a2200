// Finalizers, which keep a deleted object until they are removed. These change only the struct.
#pragma once

#include <kubeloop/object/meta.hpp>
#include <string_view>

namespace kubeloop {

/// Whether that name is among the object's finalizers.
bool has_finalizer(const ObjectMeta& metadata, std::string_view name);

/// Adds it, and tells whether it was missing. Throws InvalidArgument unless the name is like
/// "example.com/cleanup". A server takes no new finalizer on an object that is being deleted.
bool add_finalizer(ObjectMeta& metadata, std::string_view name);

/// Removes it, and tells whether it was there.
bool remove_finalizer(ObjectMeta& metadata, std::string_view name);

}  // namespace kubeloop
