#pragma once

#include <functional>
#include <kubeloop/object/resource.hpp>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace kubeloop {

/// What a cache keeps at hand of an owner reference.
struct CachedOwner {
  std::string api_version{};
  std::string kind{};
  std::string name{};
  std::string uid{};
  bool controller = false;

  bool operator==(const CachedOwner&) const = default;
};

/// One state of one object in a cache. It never changes, so any thread may read it. All that it
/// offers is at hand without decoding, also for an object that cannot be decoded.
class CacheEntry {
 public:
  /// For the library's own use. `object` is null if it could not be decoded, and `error` says why.
  CacheEntry(const ObjectMeta& metadata, std::shared_ptr<const void> object,
             std::string error = {});

  [[nodiscard]] const ObjectKey& key() const { return key_; }
  [[nodiscard]] std::string_view uid() const { return uid_; }
  [[nodiscard]] std::string_view resource_version() const { return resource_version_; }
  [[nodiscard]] std::int64_t generation() const { return generation_; }
  /// Whether it has a deletionTimestamp.
  [[nodiscard]] bool is_deleting() const { return deleting_; }
  [[nodiscard]] std::optional<std::string_view> label(std::string_view key) const;
  [[nodiscard]] bool same_labels(const CacheEntry& other) const { return labels_ == other.labels_; }
  [[nodiscard]] std::span<const CachedOwner> owners() const { return owners_; }
  /// False if the object does not fit its C++ type, so that reading it throws DecodeError.
  [[nodiscard]] bool is_readable() const { return object_ != nullptr; }

  /// For the library's own use. Throws DecodeError.
  [[nodiscard]] std::shared_ptr<const void> object() const;

 private:
  ObjectKey key_;
  std::string uid_;
  std::string resource_version_;
  std::int64_t generation_;
  bool deleting_;
  /// Sorted by key.
  std::vector<std::pair<std::string, std::string>> labels_;
  std::vector<CachedOwner> owners_;
  std::shared_ptr<const void> object_;
  std::string error_;
};

namespace detail {

using EntryRef = std::shared_ptr<const CacheEntry>;
/// Trims a decoded object before it is cached.
using RawTransform = std::function<void(void* object)>;

template <Object T>
EntryRef entry_of(T object) {
  const auto shared = std::make_shared<const T>(std::move(object));
  return std::make_shared<const CacheEntry>(shared->metadata, shared);
}

/// Null for a null entry.
template <Object T>
Ref<T> object_in(const CacheEntry* entry) {
  return entry != nullptr ? std::static_pointer_cast<const T>(entry->object()) : nullptr;
}

}  // namespace detail
}  // namespace kubeloop
