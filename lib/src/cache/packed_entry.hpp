#pragma once

#include "cache/entry_shelf.hpp"

namespace kubeloop::detail {

/// An entry that keeps its object's bytes, and decodes them when it is read.
class PackedEntry final : public CacheEntry {
 public:
  struct Origin {
    WireObject wire{};
    FamilyId family = FamilyId::none;
    /// Whether it came in a watch event, and so counts in the shelf's forecast.
    bool is_news = false;
    /// Whether its bytes are only copied, until `pack` is called.
    bool packs_later = false;
  };

  PackedEntry(CacheEntry&& facts, std::shared_ptr<EntryShelf> shelf, const Origin& origin);
  PackedEntry(const PackedEntry&) = delete;
  PackedEntry& operator=(const PackedEntry&) = delete;
  ~PackedEntry() override { shelf_->pool.drop(place_); }

  /// Call it at most once, on the packer's thread. Others may be reading meanwhile.
  void pack() const;
  void keep(std::shared_ptr<const void> decoded, ObjectWeight weight, Reading reading) const;
  [[nodiscard]] std::optional<std::string> detail_json_text() const override;

 private:
  [[nodiscard]] std::shared_ptr<const void> read(Reading reading) const override;
  [[nodiscard]] std::string unpack() const;

  Encoding encoding_;
  /// From then on `bytes_` never change, and need no lock.
  mutable std::atomic<bool> is_packed_;
  mutable std::atomic<bool> is_unread_news_;
  std::shared_ptr<EntryShelf> shelf_;
  mutable PackedBytes bytes_;
  mutable DecodedPool::Place place_;
};

}  // namespace kubeloop::detail
