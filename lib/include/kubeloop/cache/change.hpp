#pragma once

#include <kubeloop/cache/cache_entry.hpp>

namespace kubeloop {

/// What a Change did to the cache. A resync counts as `updated`.
enum class ChangeType : std::uint8_t { added, updated, deleted };

namespace detail {

struct RawChange {
  ChangeType type{};
  /// Null for `added`.
  EntryRef before{};
  /// Null for `deleted`.
  EntryRef after{};
  bool initial = false;
  bool resync = false;
  bool tombstone = false;

  /// The newest state.
  [[nodiscard]] const CacheEntry& entry() const { return after ? *after : *before; }
};

}  // namespace detail

/// What happened to one object in a cache. Cheap to copy, and valid for as long as it is held.
/// `before`, `after` and `object` may decode, and throw DecodeError if that fails; the rest is
/// free.
template <Object T>
class Change {
 public:
  explicit Change(detail::RawChange raw) : raw_(std::move(raw)) {}

  /// Whether the object entered the cache, changed in it, or left it.
  [[nodiscard]] ChangeType type() const { return raw_.type; }
  /// The object's namespace and name, which need no decoding.
  [[nodiscard]] const ObjectKey& key() const { return entry().key(); }
  /// The metadata of the newest state.
  [[nodiscard]] const CacheEntry& entry() const { return raw_.entry(); }

  /// Null for `added`. For `deleted`, the last state that is known.
  [[nodiscard]] Ref<T> before() const { return detail::object_in<T>(raw_.before.get()); }
  /// Null for `deleted`.
  [[nodiscard]] Ref<T> after() const { return detail::object_in<T>(raw_.after.get()); }
  /// The newest state. Never null.
  [[nodiscard]] Ref<T> object() const { return detail::object_in<T>(&entry()); }

  /// An add of an object that was there already: in the first list, or before the handler was.
  [[nodiscard]] bool is_initial() const { return raw_.initial; }
  /// An update in which nothing changed: the resync period has passed.
  [[nodiscard]] bool is_resync() const { return raw_.resync; }
  /// A delete that no watch saw, so `before` may not be the object's final state.
  [[nodiscard]] bool is_tombstone() const { return raw_.tombstone; }

  /// For the library's own use.
  [[nodiscard]] const detail::RawChange& detail_raw() const { return raw_; }

 private:
  detail::RawChange raw_;
};

/// Keeps a handler registered. Destroying or replacing it removes the handler, which may be done
/// from inside any handler.
class [[nodiscard]] HandlerRegistration {
 public:
  HandlerRegistration() = default;
  /// For the library's own use.
  explicit HandlerRegistration(std::shared_ptr<void> handler) : handler_(std::move(handler)) {}
  HandlerRegistration(HandlerRegistration&&) noexcept = default;
  HandlerRegistration& operator=(HandlerRegistration&&) noexcept = default;

  /// Removes the handler now. A second call does nothing.
  void remove() { handler_.reset(); }

 private:
  std::shared_ptr<void> handler_;
};

}  // namespace kubeloop
