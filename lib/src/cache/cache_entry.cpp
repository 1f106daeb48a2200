#include <kubeloop/base/detail/pins.hpp>
#include <kubeloop/cache/cache_entry.hpp>

#include "cache/text_list.hpp"
#include "cache/whole_entries.hpp"

namespace kubeloop {
namespace {

/// The positions in `CacheEntry::facts_`.
enum EntryFact : std::uint8_t { uid_fact, version_fact, labels_fact, owners_fact };

/// Calls `take` with each text of the list that `labels_fact` is.
void each_label_text(const ObjectMeta& metadata, const auto& take) {
  for (const auto& [key, value] : metadata.labels) {
    take(key);
    take(value);
  }
}

void each_owner_text(const ObjectMeta& metadata, const auto& take) {
  for (const OwnerReference& owner : metadata.owner_references) {
    for (const std::string* text : {&owner.api_version, &owner.kind, &owner.name, &owner.uid}) {
      take(*text);
    }
    take(owner.controller.value_or(false) ? "+" : "");
  }
}

/// Measured first, so that it is allocated once and has no room to spare.
std::string facts_of_metadata(const ObjectMeta& metadata) {
  using detail::room_of_text;
  std::size_t labels = 0;
  each_label_text(metadata, [&](std::string_view text) { labels += room_of_text(text.size()); });
  std::size_t owners = 0;
  each_owner_text(metadata, [&](std::string_view text) { owners += room_of_text(text.size()); });

  std::string facts;
  facts.reserve(room_of_text(metadata.uid.size()) + room_of_text(metadata.resource_version.size()) +
                room_of_text(labels) + room_of_text(owners));
  const auto append = [&facts](std::string_view text) { detail::append_text(facts, text); };
  append(metadata.uid);
  append(metadata.resource_version);
  detail::begin_text(facts, labels);
  each_label_text(metadata, append);
  detail::begin_text(facts, owners);
  each_owner_text(metadata, append);
  return facts;
}

}  // namespace

CacheEntry::CacheEntry(const ObjectMeta& metadata, bool readable)
    : key_(key_of(metadata)),
      facts_(facts_of_metadata(metadata)),
      generation_(metadata.generation),
      deleting_(metadata.deletion_timestamp.has_value()),
      readable_(readable) {}

std::string_view CacheEntry::uid() const { return detail::text_at(facts_, uid_fact); }

std::string_view CacheEntry::resource_version() const {
  return detail::text_at(facts_, version_fact);
}

std::optional<std::string_view> CacheEntry::label(std::string_view key) const {
  for (std::string_view labels = detail::text_at(facts_, labels_fact); !labels.empty();) {
    const bool wanted = detail::take_text(labels) == key;
    const std::string_view value = detail::take_text(labels);
    if (wanted) return value;
  }
  return std::nullopt;
}

std::vector<std::pair<std::string_view, std::string_view>> CacheEntry::detail_labels() const {
  std::vector<std::pair<std::string_view, std::string_view>> all;
  for (std::string_view rest = detail::text_at(facts_, labels_fact); !rest.empty();) {
    const std::string_view key = detail::take_text(rest);
    all.emplace_back(key, detail::take_text(rest));
  }
  return all;
}

bool CacheEntry::same_labels(const CacheEntry& other) const {
  return detail::text_at(facts_, labels_fact) == detail::text_at(other.facts_, labels_fact);
}

std::vector<CachedOwner> CacheEntry::owners() const {
  std::vector<CachedOwner> all;
  for (std::string_view rest = detail::text_at(facts_, owners_fact); !rest.empty();) {
    CachedOwner& owner = all.emplace_back();
    for (std::string* text : {&owner.api_version, &owner.kind, &owner.name, &owner.uid}) {
      *text = detail::take_text(rest);
    }
    owner.controller = !detail::take_text(rest).empty();
  }
  return all;
}

std::shared_ptr<const void> detail::pinned_object(const EntryRef& entry, Pins* pins,
                                                  Reading reading) {
  if (pins == nullptr) return entry->detail_object(reading);
  if (Pins::Object known = pins->find(entry.get())) return known;
  return pins->keep(entry, entry->detail_object(reading));
}

detail::EntryRef detail::decoded_entry(const ObjectMeta& metadata,
                                       std::shared_ptr<const void> object) {
  return std::make_shared<const DecodedEntry>(metadata, std::move(object));
}

}  // namespace kubeloop
