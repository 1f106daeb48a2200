#pragma once

#include <kubeloop/cache/cache_entry.hpp>

namespace kubeloop {

/// How a producer learnt of an object. The first three are the events of a watch.
enum class DeltaType : std::uint8_t {
  added,
  updated,
  deleted,
  /// The object is in a complete list. It may be new, changed or the same.
  replaced,
  /// Nothing happened to the object: a resync repeats it.
  sync,
};

namespace detail {

struct RawDelta {
  DeltaType type{};
  EntryRef entry{};
  bool tombstone = false;
  /// From `EntryStore::filing_of`, or empty. Indexes that it lacks are worked out when it is
  /// stored.
  std::string filing{};
};

struct RawDeltas {
  std::vector<RawDelta> deltas{};
  std::string resource_version{};
  bool complete_list = false;
};

}  // namespace detail

/// News of one object.
template <Object T>
class Delta {
 public:
  explicit Delta(detail::RawDelta raw) : raw_(std::move(raw)) {}

  /// Whether the news comes from a watch, a list or a resync.
  [[nodiscard]] DeltaType type() const { return raw_.type; }
  /// `key` and `entry` give the object's name and metadata, which need no decoding.
  [[nodiscard]] const ObjectKey& key() const { return entry().key(); }
  [[nodiscard]] const CacheEntry& entry() const { return *raw_.entry; }
  /// The object in this state. Never null. Throws DecodeError.
  [[nodiscard]] Ref<T> object() const { return detail::object_in<T>(raw_.entry.get()); }
  /// A delete that no watch saw, so `object` may not be the final state.
  [[nodiscard]] bool is_tombstone() const { return raw_.tombstone; }

  /// For the library's own use.
  [[nodiscard]] const detail::RawDelta& detail_raw() const { return raw_; }

 private:
  detail::RawDelta raw_;
};

/// Deltas that belong together: one for a watch event, none for a bookmark, and many for a list or
/// a resync.
template <Object T>
struct DeltaBatch {
  /// In the order in which they are to be stored.
  std::vector<Delta<T>> deltas{};
  /// How far a store has got once it holds them all. Empty for a resync.
  std::string resource_version{};
  /// They come from a list: tombstones first, then every object that exists.
  bool complete_list = false;
};

}  // namespace kubeloop
