#pragma once

#include <iterator>
#include <kubeloop/cache/cache_entry.hpp>

namespace kubeloop {

namespace detail {
struct RawSnapshot {
  std::vector<EntryRef> entries{};
  std::vector<ObjectKey> skipped{};
  /// Keeps the objects that are reached, if it is set.
  std::shared_ptr<Pins> pins{};
};
}  // namespace detail

/// The objects that matched a query at one moment, sorted by namespace and name. Later changes to
/// the cache do not reach it. It is a range of `Ref<T>`, each of which may be decoded when it is
/// reached. Those of a reconcile's lists live until it ends; otherwise hold the Ref, not a
/// reference into it.
template <Object T>
class Snapshot {
  using Position = std::vector<detail::EntryRef>::const_iterator;

 public:
  /// A forward iterator that gives each `Ref<T>` by value. The Snapshot must outlive it.
  class Iterator {
   public:
    /// `iterator_concept`, `iterator_category`, `value_type`, `reference` and `difference_type` let
    /// the standard algorithms and ranges use it.
    using iterator_concept = std::forward_iterator_tag;
    using iterator_category = std::input_iterator_tag;
    using value_type = Ref<T>;
    using reference = Ref<T>;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(Position position, detail::Pins* pins) : position_(position), pins_(pins) {}

    /// The object here, which is decoded now unless the cache holds it decoded.
    Ref<T> operator*() const {
      return std::static_pointer_cast<const T>(
          detail::pinned_object(*position_, pins_, detail::Reading::scan));
    }
    /// Steps to the next object, and decodes nothing.
    Iterator& operator++() {
      ++position_;
      return *this;
    }
    Iterator operator++(int) { return Iterator(position_++, pins_); }
    bool operator==(const Iterator&) const = default;

   private:
    Position position_{};
    detail::Pins* pins_ = nullptr;
  };

  Snapshot() = default;
  explicit Snapshot(detail::RawSnapshot raw) : raw_(std::move(raw)) {}

  /// `begin` and `end` span the objects in the order of their keys.
  [[nodiscard]] Iterator begin() const { return Iterator(raw_.entries.begin(), raw_.pins.get()); }
  [[nodiscard]] Iterator end() const { return Iterator(raw_.entries.end(), raw_.pins.get()); }
  /// `size` and `empty` decode nothing, and do not count the objects in `skipped`.
  [[nodiscard]] std::size_t size() const { return raw_.entries.size(); }
  [[nodiscard]] bool empty() const { return raw_.entries.empty(); }

  /// The same objects' metadata, which needs no decoding.
  [[nodiscard]] std::span<const std::shared_ptr<const CacheEntry>> entries() const {
    return raw_.entries;
  }
  /// Objects that exist and may match, but are not in the range because they cannot be decoded or
  /// indexed. Look here before you conclude that something is absent.
  [[nodiscard]] std::span<const ObjectKey> skipped() const { return raw_.skipped; }

 private:
  detail::RawSnapshot raw_;
};

}  // namespace kubeloop
