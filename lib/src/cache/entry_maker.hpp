#pragma once

#include <kubeloop/cache/cache_memory.hpp>
#include <kubeloop/cache/detail/entry_store.hpp>
#include <kubeloop/client/detail/wire.hpp>

#include "cache/packer.hpp"
#include "client/decoded_object.hpp"

namespace kubeloop::detail {

struct EntryShelf;

/// Turns the objects of one kind, as they arrive, into cache entries. Each is checked here, trimmed
/// and filed in the store's indexes, and decoded no further than that takes.
class EntryMaker {
 public:
  /// `filing_for` may be null. Otherwise the deltas are for that store alone.
  EntryMaker(const TypeTable& table, ApiResource resource, std::size_t decoded_budget,
             RawTransform transform, std::shared_ptr<EntryStore> filing_for);

  /// The object of a watch event is likely to be read next, so it stays decoded. A listed one does
  /// not. Throws if the object does not fit its type, or the transform does.
  [[nodiscard]] RawDelta make(DeltaType type, const WireObject& wire);

  // Safe from any thread:
  void raise_budget(std::size_t budget);
  void use_part_of_budget(double part);
  [[nodiscard]] CacheMemory memory() const;

 private:
  void note_new_indexes();
  [[nodiscard]] std::shared_ptr<void> decode_enough(bool stays_decoded, const WireObject& wire,
                                                    ObjectWeight& weight) const;

  std::shared_ptr<EntryShelf> shelf_;
  std::shared_ptr<EntryStore> filing_for_;
  Packer packer_;
  /// How many of the store's indexes are known here.
  std::size_t indexes_ = 0;
  /// The fields that an entry and those indexes read. Empty means all.
  std::vector<FieldChain> needed_;
};

}  // namespace kubeloop::detail
