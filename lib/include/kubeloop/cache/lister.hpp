#pragma once

#include <kubeloop/cache/detail/entry_store.hpp>

namespace kubeloop {

/// Reads a cache, from any thread, and never asks a server. Cheap to copy; it keeps the cache's
/// contents alive. Before an informer has synced, its cache is empty.
template <Object T>
class Lister {
 public:
  explicit Lister(std::shared_ptr<const detail::EntryStore> store) : store_(std::move(store)) {}
  /// For the library's own use: from an informer's core.
  template <class Core>
    requires requires(const Core& core) { core.store(); }
  explicit Lister(const std::shared_ptr<Core>& core) : store_(core->store()) {}

  /// Throws an ApiError that `is_not_found()` if there is no such object, and DecodeError if there
  /// is one that does not fit `T`.
  [[nodiscard]] Ref<T> get(const ObjectKey& key) const {
    return detail::object_in<T>(store_->get(key).get());
  }
  /// Null if there is no such object. Throws DecodeError as `get` does.
  [[nodiscard]] Ref<T> find(const ObjectKey& key) const {
    return detail::object_in<T>(store_->find(key).get());
  }
  /// An object's metadata, which needs no decoding; or null.
  [[nodiscard]] std::shared_ptr<const CacheEntry> find_entry(const ObjectKey& key) const {
    return store_->find(key);
  }

  /// As in `list({.namespace_ = "web", .labels = "app=blog"})`.
  [[nodiscard]] Snapshot<T> list(const CacheFilter& filter = {}) const {
    return Snapshot<T>(store_->list(filter));
  }
  /// The objects that an index files under `value`. Throws InvalidArgument for an unknown index.
  [[nodiscard]] Snapshot<T> by_index(std::string_view index, std::string_view value,
                                     const CacheFilter& filter = {}) const {
    return Snapshot<T>(store_->by_index(index, value, filter));
  }
  /// The values under which an index has any object, sorted.
  [[nodiscard]] std::vector<std::string> index_values(std::string_view index) const {
    return store_->index_values(index);
  }

  /// How many objects there are, readable or not.
  [[nodiscard]] std::size_t size() const { return store_->size(); }
  /// The cache holds every change up to this version. Empty before the first list.
  [[nodiscard]] std::string resource_version() const { return store_->resource_version(); }

 private:
  std::shared_ptr<const detail::EntryStore> store_;
};

}  // namespace kubeloop
