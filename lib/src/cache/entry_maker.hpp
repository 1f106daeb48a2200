#pragma once

#include <kubeloop/cache/cache_memory.hpp>
#include <kubeloop/cache/detail/entry_store.hpp>
#include <kubeloop/client/detail/wire.hpp>

namespace kubeloop::detail {

struct EntryShelf;
class PackedEntry;

/// Turns the objects of one kind, as they arrive, into cache entries. Each is checked here, trimmed
/// and filed in the store's indexes, and decoded no further than that takes.
class EntryMaker {
 public:
  /// `filing_for` may be null. Otherwise the deltas are for that store alone.
  EntryMaker(const TypeTable& table, ApiResource resource, std::size_t decoded_budget,
             RawTransform transform, std::shared_ptr<EntryStore> filing_for);

  /// The object of a watch event may soon be replaced, so it is packed only once some more have
  /// come. If it is decoded whole, as when it is likely to be read, it stays so. Throws if the
  /// object does not fit its type, or the transform does.
  [[nodiscard]] RawDelta make(DeltaType type, const WireObject& wire);
  /// Then call `pack_recent` when nothing waits for it. `make` does so at twice as much.
  [[nodiscard]] bool has_much_to_pack() const;
  void pack_recent();

  // Safe from any thread:
  void raise_budget(std::size_t budget);
  void use_part_of_budget(double part);
  [[nodiscard]] CacheMemory memory() const;

 private:
  void note_new_indexes();
  [[nodiscard]] std::shared_ptr<void> decode_needed(const WireObject& wire) const;
  void remember_unpacked(const std::shared_ptr<const PackedEntry>& entry);

  std::shared_ptr<EntryShelf> shelf_;
  std::shared_ptr<EntryStore> filing_for_;
  /// In the order of arrival, with some that have gone.
  std::vector<std::weak_ptr<const PackedEntry>> unpacked_;
  std::size_t next_sweep_ = 0;
  /// How many of the store's indexes are known here.
  std::size_t indexes_ = 0;
  /// The fields that an entry and those indexes read. Empty means all.
  std::vector<FieldChain> needed_;
};

}  // namespace kubeloop::detail
