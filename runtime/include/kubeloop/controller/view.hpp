#pragma once

#include <functional>
#include <kubeloop/cache/cache_memory.hpp>
#include <kubeloop/object/resource.hpp>
#include <kubeloop/object/selector.hpp>

namespace kubeloop {

/// For `View::cluster` and `Context::client`: the cluster that the operator runs against, as seen
/// from a reconciler that serves a member of a fleet.
inline constexpr const char* home_cluster = "(home)";

/// Which objects of a kind a controller caches, and how much of each. By default: all, whole.
template <detail::CheckedObject T>
struct View {
  /// Needed for DynamicObject, and for PartialObjectMetadata, which caches metadata alone.
  ApiResource resource{};
  /// Empty means those of the manager, which by default are all.
  std::vector<std::string> namespaces{};
  /// The cache holds only the objects that match both `labels` and `fields`. The server sends no
  /// other.
  Selector labels{};
  FieldSelector fields{};
  /// Trims each object before it is cached. Its identity, owners and finalizers stay as they are.
  std::function<void(T&)> transform{};
  /// The kind may not be installed yet. While it is not, the cache is empty and
  /// `Context::is_installed` is false. Every object is reconciled when that changes.
  bool optional = false;
  /// A name given to `Manager::add_cluster`, or `home_cluster`. Empty means the reconciler's own.
  std::string cluster{};
  /// How many bytes of objects stay decoded, or `unlimited_budget`. By default the manager says.
  /// Views that share a cache get the largest.
  std::optional<std::size_t> decoded_budget{};
};

}  // namespace kubeloop
