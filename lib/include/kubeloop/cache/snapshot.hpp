#pragma once

#include <iterator>
#include <kubeloop/cache/cache_entry.hpp>

namespace kubeloop {

namespace detail {
struct RawSnapshot {
  std::vector<EntryRef> entries{};
  std::vector<ObjectKey> skipped{};
};
}  // namespace detail

/// The objects that matched a query at one moment, sorted by namespace and name. Later changes to
/// the cache do not reach it. It is a range of `Ref<T>`, each of which may be decoded when it is
/// reached: hold the Ref, not a reference into it.
template <Object T>
class Snapshot {
  using Position = std::vector<detail::EntryRef>::const_iterator;

 public:
  class Iterator {
   public:
    using iterator_concept = std::forward_iterator_tag;
    using iterator_category = std::input_iterator_tag;
    using value_type = Ref<T>;
    using reference = Ref<T>;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(Position position) : position_(position) {}

    Ref<T> operator*() const {
      return detail::object_in<T>(position_->get(), detail::Reading::scan);
    }
    Iterator& operator++() {
      ++position_;
      return *this;
    }
    Iterator operator++(int) { return Iterator(position_++); }
    bool operator==(const Iterator&) const = default;

   private:
    Position position_{};
  };

  Snapshot() = default;
  explicit Snapshot(detail::RawSnapshot raw) : raw_(std::move(raw)) {}

  [[nodiscard]] Iterator begin() const { return Iterator(raw_.entries.begin()); }
  [[nodiscard]] Iterator end() const { return Iterator(raw_.entries.end()); }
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
