#include "cache/packed_entry.hpp"

namespace kubeloop::detail {

PackedEntry::PackedEntry(CacheEntry&& facts, std::shared_ptr<EntryShelf> shelf,
                         const Origin& origin)
    : CacheEntry(std::move(facts)),
      encoding_(origin.wire.encoding),
      is_packed_(!origin.packs_later),
      is_unread_news_(origin.is_news),
      shelf_(std::move(shelf)),
      bytes_(origin.packs_later ? shelf_->packer.hold(origin.wire.bytes, origin.family)
                                : shelf_->packer.pack(origin.wire.bytes, origin.family)),
      place_(shelf_->pool.nowhere()) {}

void PackedEntry::pack() const {
  PackedBytes other = shelf_->packer.pack(bytes_);
  const std::scoped_lock lock(shelf_->repacking);
  std::swap(bytes_, other);
  is_packed_ = true;
}

std::string PackedEntry::unpack() const {
  if (is_packed_) return bytes_.unpack();
  const std::scoped_lock lock(shelf_->repacking);
  return bytes_.unpack();
}

void PackedEntry::keep(std::shared_ptr<const void> decoded, ObjectWeight weight,
                       Reading reading) const {
  if (weight.excess == 0) shelf_->pool.keep(place_, std::move(decoded), weight.bytes, reading);
}

std::optional<std::string> PackedEntry::detail_json_text() const {
  if (encoding_ != Encoding::json) return std::nullopt;
  return unpack();
}

std::shared_ptr<const void> PackedEntry::read(Reading reading) const {
  if (reading == Reading::single && is_unread_news_ && is_unread_news_.exchange(false)) {
    shelf_->forecast.was_read();
  }
  std::shared_ptr<const void> decoded = shelf_->pool.find(place_, reading);
  if (decoded) return decoded;
  if (reading == Reading::single) shelf_->pool.make_room();
  ObjectWeight weight;
  const std::shared_ptr<void> object =
      shelf_->decode({.encoding = encoding_, .bytes = unpack()}, weight);
  if (shelf_->trimming) mark_trimmed(shelf_->trimming, object.get());
  keep(object, weight, reading);
  return with_excess_counted(object, shelf_->table, weight);
}

}  // namespace kubeloop::detail
