// Finalizers, which keep a deleted object until they are removed. These change only the struct.
#pragma once

#include <kubeloop/object/meta.hpp>
#include <string_view>

namespace kubeloop {

bool has_finalizer(const ObjectMeta& metadata, std::string_view name);

/// Whether it was missing. Throws InvalidArgument unless the name is like "example.com/cleanup".
/// A server takes no new finalizer on an object that is being deleted.
bool add_finalizer(ObjectMeta& metadata, std::string_view name);

/// Whether there was one to remove.
bool remove_finalizer(ObjectMeta& metadata, std::string_view name);

}  // namespace kubeloop
