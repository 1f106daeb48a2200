#pragma once

#include <functional>
#include <kubeloop/object/resource.hpp>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace kubeloop {

/// What a cache keeps at hand of an owner reference: the owner's `api_version`, `kind`, `name` and
/// `uid`.
struct CachedOwner {
  std::string api_version{};
  std::string kind{};
  std::string name{};
  std::string uid{};
  /// Whether this is the one owner that manages the object.
  bool controller = false;

  bool operator==(const CachedOwner&) const = default;
};

namespace detail {
/// A scan leaves decoded what others have read.
enum class Reading : std::uint8_t { single, scan };
class Pins;
}  // namespace detail

/// One state of one object in a cache. It never changes, so any thread may read it. All that it
/// offers is at hand without decoding, also for an object that cannot be decoded.
class CacheEntry {
 public:
  CacheEntry(const CacheEntry&) = delete;
  CacheEntry& operator=(const CacheEntry&) = delete;
  virtual ~CacheEntry() = default;

  /// `key`, `uid`, `resource_version` and `generation` are those in the object's metadata. The
  /// views live as long as the entry.
  [[nodiscard]] const ObjectKey& key() const { return key_; }
  [[nodiscard]] std::string_view uid() const;
  [[nodiscard]] std::string_view resource_version() const;
  [[nodiscard]] std::int64_t generation() const { return generation_; }
  /// Whether it has a deletionTimestamp.
  [[nodiscard]] bool is_deleting() const { return deleting_; }
  /// The value of that label, or nothing if the object lacks it.
  [[nodiscard]] std::optional<std::string_view> label(std::string_view key) const;
  /// Whether both have the same labels, with the same values.
  [[nodiscard]] bool same_labels(const CacheEntry& other) const;
  /// The object's owner references. Each call builds the list anew.
  [[nodiscard]] std::vector<CachedOwner> owners() const;
  /// False if the object does not fit its C++ type, so that reading it throws DecodeError.
  [[nodiscard]] bool is_readable() const { return readable_; }

  /// For the library's own use. Throws DecodeError.
  [[nodiscard]] std::shared_ptr<const void> detail_object(
      detail::Reading reading = detail::Reading::single) const {
    return read(reading);
  }
  /// For the library's own use: each label's key and value.
  [[nodiscard]] std::vector<std::pair<std::string_view, std::string_view>> detail_labels() const;
  /// For the library's own use: the object as JSON text, if the entry holds it in that form.
  [[nodiscard]] virtual std::optional<std::string> detail_json_text() const { return std::nullopt; }

 protected:
  CacheEntry(const ObjectMeta& metadata, bool readable);
  CacheEntry(CacheEntry&&) noexcept = default;

 private:
  [[nodiscard]] virtual std::shared_ptr<const void> read(detail::Reading reading) const = 0;

  ObjectKey key_;
  /// The UID, resourceVersion, labels and owners.
  std::string facts_;
  std::int64_t generation_;
  bool deleting_;
  bool readable_;
};

namespace detail {

using EntryRef = std::shared_ptr<const CacheEntry>;
/// Trims a decoded object before it is cached.
using RawTransform = std::function<void(void* object)>;

/// Whether an entry holds that very state of that very object.
inline bool is_state(const CacheEntry& entry, std::string_view uid, std::string_view version) {
  return !version.empty() && entry.resource_version() == version && entry.uid() == uid;
}

/// The entry's object, which `pins` keeps alive unless it is null. Throws DecodeError.
std::shared_ptr<const void> pinned_object(const EntryRef& entry, Pins* pins, Reading reading);

EntryRef decoded_entry(const ObjectMeta& metadata, std::shared_ptr<const void> object);

template <Object T>
EntryRef entry_of(T object) {
  const auto shared = std::make_shared<const T>(std::move(object));
  return decoded_entry(shared->metadata, shared);
}

/// Null for a null entry.
template <Object T>
Ref<T> object_in(const CacheEntry* entry, Reading reading = Reading::single) {
  if (entry == nullptr) return nullptr;
  return std::static_pointer_cast<const T>(entry->detail_object(reading));
}

}  // namespace detail
}  // namespace kubeloop
