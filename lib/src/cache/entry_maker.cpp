#include "cache/entry_maker.hpp"

#include <algorithm>
#include <kubeloop/object/codec.hpp>

#include "cache/packed_entry.hpp"
#include "cache/whole_entries.hpp"
#include "object/protobuf.hpp"

namespace kubeloop::detail {
namespace {

/// The bytes of the latest watch events stay unpacked, up to this part of the decoded budget.
constexpr std::size_t budget_per_unpacked_byte = 32;
/// However large the budget, packing them all must not hold up the loop.
constexpr std::size_t largest_unpacked_allowance = std::size_t{128} << 10U;

std::size_t unpacked_allowance(std::size_t budget) {
  return std::min(budget / budget_per_unpacked_byte, largest_unpacked_allowance);
}

class UnpackedEntry final : public DecodedEntry {
 public:
  UnpackedEntry(DecodedEntry&& decoded, std::shared_ptr<EntryShelf> shelf, std::size_t weight)
      : DecodedEntry(std::move(decoded)), shelf_(std::move(shelf)), weight_(weight) {
    shelf_->unpacked_weight += weight_;
  }
  UnpackedEntry(const UnpackedEntry&) = delete;
  UnpackedEntry& operator=(const UnpackedEntry&) = delete;
  ~UnpackedEntry() override { shelf_->unpacked_weight -= weight_; }

 private:
  std::shared_ptr<EntryShelf> shelf_;
  std::size_t weight_;
};

/// The objects of one controller, or else of one first owner.
FamilyId family_of(const ObjectMeta& metadata) {
  const std::vector<OwnerReference>& owners = metadata.owner_references;
  if (owners.empty()) return FamilyId::none;
  const auto controller = std::ranges::find(owners, true, &OwnerReference::controller);
  const std::string& uid = (controller == owners.end() ? owners.front() : *controller).uid;
  return static_cast<FamilyId>(std::hash<std::string>()(uid) | 1U);
}

/// What CacheEntry's constructor reads. Empty for a type that is always decoded whole.
std::vector<FieldChain> fields_of_an_entry(const TypeTable& table) {
  const Field* metadata = table.find("metadata");
  if (!table.built_in || metadata == nullptr || &table == &PartialObjectMetadata::kubeloop_table) {
    return {};
  }
  std::vector<FieldChain> fields;
  for (const std::string_view name : {"name", "namespace", "uid", "resourceVersion", "generation",
                                      "deletionTimestamp", "labels", "ownerReferences"}) {
    fields.push_back({metadata, ObjectMeta::kubeloop_table.find(name)});
  }
  return fields;
}

}  // namespace

EntryMaker::EntryMaker(const TypeTable& table, ApiResource resource, std::size_t decoded_budget,
                       RawTransform transform, std::shared_ptr<EntryStore> filing_for)
    : shelf_(std::make_shared<EntryShelf>(table, std::move(resource), decoded_budget,
                                          std::move(transform))),
      filing_for_(std::move(filing_for)) {
  if (!shelf_->trimming) needed_ = fields_of_an_entry(table);
}

void EntryMaker::note_new_indexes() {
  if (!filing_for_) return;
  for (FieldChain& reads : filing_for_->index_reads(indexes_)) {
    ++indexes_;
    if (reads.empty()) needed_.clear();
    if (!needed_.empty()) needed_.push_back(std::move(reads));
  }
}

std::shared_ptr<void> EntryMaker::decode_needed(const WireObject& wire) const {
  ObjectWeight weight;
  try {
    std::shared_ptr<void> object = shelf_->table.make();
    decode_message_parts(shelf_->table, wire.bytes, needed_, object.get());
    return object;
  } catch (const DecodeError&) {
    // This fails too, and names the object.
    return shelf_->decode(wire, weight);
  }
}

RawDelta EntryMaker::make(DeltaType type, const WireObject& wire) {
  const TypeTable& table = shelf_->table;
  const std::size_t budget = shelf_->pool.budget();
  const bool unlimited = budget == unlimited_budget;
  const bool is_news = type != DeltaType::replaced;
  note_new_indexes();
  const bool is_awaited = is_news && shelf_->forecast.arrived();
  const bool whole =
      unlimited || is_awaited || needed_.empty() || wire.encoding != Encoding::protobuf;
  const bool stays_decoded = is_news && whole && !unlimited;
  if (stays_decoded) shelf_->pool.make_room();
  ObjectWeight weight;
  const std::shared_ptr<void> object = whole ? shelf_->decode(wire, weight) : decode_needed(wire);
  const FamilyId family = family_of(metadata_of(table, object.get()));
  DecodedEntry decoded(metadata_of(table, object.get()), object);
  // After the entry has taken its metadata, so that no transform can damage the cache.
  if (shelf_->trimming) {
    shelf_->trimming->transform(object.get());
    mark_trimmed(shelf_->trimming, object.get());
  }

  RawDelta delta{.type = type};
  if (filing_for_ && type != DeltaType::deleted)
    delta.filing = filing_for_->filing_of(decoded, indexes_);
  if (unlimited && weight.excess == 0) {
    delta.entry = std::make_shared<const UnpackedEntry>(std::move(decoded), shelf_, weight.bytes);
    return delta;
  }

  // What a transform removed must not stay in memory, nor the body of a whole object that a server
  // sent in place of its metadata.
  WireObject kept = wire;
  std::string trimmed;
  if (shelf_->trimming || &table == &PartialObjectMetadata::kubeloop_table) {
    trimmed = wire.encoding == Encoding::json ? write_json(encode_json(table, object.get()))
                                              : encode_message(table, object.get());
    kept.bytes = trimmed;
  }
  const std::size_t allowance = unpacked_allowance(budget);
  const bool packs_later = is_news && kept.bytes.size() < allowance;
  if (packs_later && shelf_->packer.totals().held > 2 * allowance) pack_recent();
  auto packed = std::make_shared<const PackedEntry>(
      std::move(decoded), shelf_,
      PackedEntry::Origin{
          .wire = kept, .family = family, .is_news = is_news, .packs_later = packs_later});
  if (packs_later) remember_unpacked(packed);
  if (stays_decoded) packed->keep(object, weight, Reading::single);
  delta.entry = std::move(packed);
  return delta;
}

void EntryMaker::remember_unpacked(const std::shared_ptr<const PackedEntry>& entry) {
  if (unpacked_.size() >= next_sweep_) {
    std::erase_if(unpacked_, [](const auto& other) { return other.expired(); });
    next_sweep_ = 2 * unpacked_.size() + 16;
  }
  unpacked_.push_back(entry);
}

bool EntryMaker::has_much_to_pack() const {
  return shelf_->packer.totals().held > unpacked_allowance(shelf_->pool.budget());
}

void EntryMaker::pack_recent() {
  for (std::weak_ptr<const PackedEntry>& known : unpacked_) {
    if (const auto entry = std::exchange(known, {}).lock()) entry->pack();
  }
  unpacked_.clear();
}

void EntryMaker::raise_budget(std::size_t budget) { shelf_->pool.raise_budget(budget); }

void EntryMaker::use_part_of_budget(double part) { shelf_->pool.use_part_of_budget(part); }

CacheMemory EntryMaker::memory() const {
  const PackedTotals& totals = shelf_->packer.totals();
  return {.packed = totals.packed + totals.held,
          .dictionaries = totals.dictionaries + totals.former_siblings,
          .decoded = shelf_->pool.weight() + shelf_->unpacked_weight};
}

}  // namespace kubeloop::detail
