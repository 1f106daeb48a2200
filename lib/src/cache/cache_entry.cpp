#include <algorithm>
#include <kubeloop/cache/cache_entry.hpp>

namespace kubeloop {

CacheEntry::CacheEntry(const ObjectMeta& metadata, std::shared_ptr<const void> object,
                       std::string error)
    : key_(key_of(metadata)),
      uid_(metadata.uid),
      resource_version_(metadata.resource_version),
      generation_(metadata.generation),
      deleting_(metadata.deletion_timestamp.has_value()),
      labels_(metadata.labels.begin(), metadata.labels.end()),
      object_(std::move(object)),
      error_(std::move(error)) {
  owners_.reserve(metadata.owner_references.size());
  for (const OwnerReference& owner : metadata.owner_references) {
    owners_.push_back({.api_version = owner.api_version,
                       .kind = owner.kind,
                       .name = owner.name,
                       .uid = owner.uid,
                       .controller = owner.controller.value_or(false)});
  }
}

std::optional<std::string_view> CacheEntry::label(std::string_view key) const {
  const auto found = std::ranges::lower_bound(
      labels_, key, {}, [](const auto& label) { return std::string_view(label.first); });
  if (found == labels_.end() || found->first != key) return std::nullopt;
  return found->second;
}

std::shared_ptr<const void> CacheEntry::object() const {
  if (!object_) throw DecodeError(error_);
  return object_;
}

}  // namespace kubeloop
