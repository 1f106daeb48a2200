#pragma once

#include <kubeloop/cache/lister.hpp>

namespace kubeloop {

/// A thread-safe store of objects by key, with indexes. Copies share their contents. An informer
/// has one inside; use your own to fill it in some other way.
template <Object T>
class Indexer : public Lister<T> {
 public:
  /// An empty store. `log` hears of index functions that throw.
  explicit Indexer(Logger log = {})
      : Indexer(std::make_shared<detail::EntryStore>(detail::resource_of(*detail::table_of<T>()),
                                                     std::move(log))) {}

  /// Indexes what is there and all that comes. `function` may read this store but not change it.
  /// If it throws, that is logged and `Snapshot::skipped` names the object. Throws InvalidArgument
  /// if the name is taken.
  void add_index(std::string name, IndexFunction<T> function) const {
    writable_->add_index(std::move(name), detail::erase_index<T>(std::move(function)));
  }
  /// Files each object under the text in that field, or under all of them where the path goes
  /// through a list or a map. Unlike a function, it spares an informer decoding the rest of each
  /// object that it lists. Throws InvalidArgument if the field does not hold text.
  void add_index(std::string name, const FieldPath<T>& field) const {
    writable_->add_field_index(std::move(name), field.detail_chain());
  }

  /// Adds the object, or replaces the one with its key.
  void put(T object) const {
    writable_->apply({.deltas = {{DeltaType::updated, detail::entry_of(std::move(object))}}});
  }
  /// False if there was no such object.
  bool remove(const ObjectKey& key) const {
    const detail::EntryRef entry = writable_->find(key);
    if (!entry) return false;
    return !writable_->apply({.deltas = {{DeltaType::deleted, entry}}}).empty();
  }

  /// Stores a batch from a DeltaFifo as one step, and says what that changed. A listed object that
  /// is as it was changes nothing; one with a new UID is a delete and then an add.
  std::vector<Change<T>> apply(const DeltaBatch<T>& batch) const {
    detail::RawDeltas raw{.resource_version = batch.resource_version,
                          .complete_list = batch.complete_list};
    for (const Delta<T>& delta : batch.deltas) raw.deltas.push_back(delta.detail_raw());
    const std::vector<detail::RawChange> changes = writable_->apply(raw);
    return std::vector<Change<T>>(changes.begin(), changes.end());
  }

  /// For the library's own use.
  [[nodiscard]] const std::shared_ptr<detail::EntryStore>& detail_store() const {
    return writable_;
  }

 private:
  explicit Indexer(const std::shared_ptr<detail::EntryStore>& store)
      : Lister<T>(store), writable_(store) {}

  std::shared_ptr<detail::EntryStore> writable_;
};

}  // namespace kubeloop
