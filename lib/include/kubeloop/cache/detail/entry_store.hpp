#pragma once

#include <functional>
#include <kubeloop/base/log.hpp>
#include <kubeloop/cache/change.hpp>
#include <kubeloop/cache/delta.hpp>
#include <kubeloop/cache/snapshot.hpp>
#include <kubeloop/object/field_path.hpp>
#include <kubeloop/object/selector.hpp>

namespace kubeloop {

/// Narrows what a Lister gives. By default it lets every object through.
struct CacheFilter {
  /// Empty means all. Ignored for a cluster-scoped kind.
  std::string namespace_{};
  /// Only the objects that match.
  Selector labels{};
};

/// The values under which an index files an object.
template <Object T>
using IndexFunction = std::function<std::vector<std::string>(const T&)>;

namespace detail {

using RawIndexFunction = std::function<std::vector<std::string>(const CacheEntry&)>;

template <Object T>
RawIndexFunction erase_index(IndexFunction<T> index) {
  if (!index) return nullptr;
  return
      [typed = std::move(index)](const CacheEntry& entry) { return typed(*object_in<T>(&entry)); };
}

/// An Indexer without its type. Thread-safe; index functions run while readers go on reading.
class EntryStore {
 public:
  EntryStore(ApiResource resource, Logger log);
  EntryStore(const EntryStore&) = delete;
  EntryStore& operator=(const EntryStore&) = delete;
  ~EntryStore();

  /// `reads` is the only field that the function reads, or empty.
  void add_index(std::string name, RawIndexFunction function, FieldChain reads = {});
  void add_field_index(std::string name, const FieldChain& field);
  [[nodiscard]] bool has_index(std::string_view name) const;
  /// The `reads` of each index but the first `skipped`.
  [[nodiscard]] std::vector<FieldChain> index_reads(std::size_t skipped) const;
  /// Runs the first `indexes` functions ahead of `apply`, while the object is at hand decoded.
  [[nodiscard]] std::string filing_of(const CacheEntry& entry, std::size_t indexes);
  /// Readers see all of the batch or none of it.
  std::vector<RawChange> apply(const RawDeltas& batch);

  /// Null if there is none.
  [[nodiscard]] EntryRef find(const ObjectKey& key) const;
  /// Throws an ApiError that `is_not_found()`.
  [[nodiscard]] EntryRef get(const ObjectKey& key) const;
  [[nodiscard]] RawSnapshot list(const CacheFilter& filter) const;
  [[nodiscard]] RawSnapshot by_index(std::string_view index, std::string_view value,
                                     const CacheFilter& filter) const;
  [[nodiscard]] std::vector<std::string> index_values(std::string_view index) const;
  /// Sorted by key, with those that cannot be decoded.
  [[nodiscard]] std::vector<EntryRef> entries() const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::string resource_version() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace detail
}  // namespace kubeloop
