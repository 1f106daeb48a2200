#include "cache/entry_maker.hpp"

#include <kubeloop/object/codec.hpp>

#include "cache/decoded_pool.hpp"
#include "cache/whole_entries.hpp"
#include "object/protobuf.hpp"
#include "object/trimming.hpp"

namespace kubeloop::detail {

/// What the entries of one cache share. They may outlive the cache.
struct EntryShelf {
  EntryShelf(const TypeTable& type, ApiResource kind, std::size_t budget, RawTransform transform)
      : table(type),
        resource(std::move(kind)),
        trimming(transform ? std::make_shared<const Trimming>(Trimming{&type, std::move(transform)})
                           : nullptr),
        pool(budget) {}

  [[nodiscard]] std::shared_ptr<void> decode(const WireObject& wire, ObjectWeight& weight) const {
    std::shared_ptr<void> object = table.make();
    weight = decode_and_weigh(wire, table, resource, object.get());
    return object;
  }

  const TypeTable& table;
  const ApiResource resource;
  /// Null if objects are kept whole.
  const std::shared_ptr<const Trimming> trimming;
  DecodedPool pool;
  /// Of the entries that an unlimited budget left unpacked.
  std::atomic<std::size_t> unpacked_weight = 0;
};

namespace {

class PackedEntry final : public CacheEntry {
 public:
  PackedEntry(CacheEntry&& facts, std::shared_ptr<EntryShelf> shelf, Packer& packer,
              const WireObject& wire)
      : CacheEntry(std::move(facts)),
        encoding_(wire.encoding),
        shelf_(std::move(shelf)),
        bytes_(packer.pack(wire.bytes)),
        place_(shelf_->pool.nowhere()) {}
  PackedEntry(const PackedEntry&) = delete;
  PackedEntry& operator=(const PackedEntry&) = delete;
  ~PackedEntry() override { shelf_->pool.drop(place_); }

  [[nodiscard]] std::optional<std::string> detail_json_text() const override {
    if (encoding_ != Encoding::json) return std::nullopt;
    return std::string(bytes_.unpack());
  }

  void keep(std::shared_ptr<const void> decoded, ObjectWeight weight, Reading reading) const {
    if (weight.excess == 0) shelf_->pool.keep(place_, std::move(decoded), weight.bytes, reading);
  }

 private:
  [[nodiscard]] std::shared_ptr<const void> read(Reading reading) const override {
    std::shared_ptr<const void> decoded = shelf_->pool.find(place_, reading);
    if (decoded) return decoded;
    ObjectWeight weight;
    const std::shared_ptr<void> object =
        shelf_->decode({.encoding = encoding_, .bytes = bytes_.unpack()}, weight);
    if (shelf_->trimming) mark_trimmed(shelf_->trimming, object.get());
    keep(object, weight, reading);
    return with_excess_counted(object, shelf_->table, weight);
  }

  Encoding encoding_;
  std::shared_ptr<EntryShelf> shelf_;
  PackedBytes bytes_;
  mutable DecodedPool::Place place_;
};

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

Packer::Sampling sampling_of_kind(const ApiResource& resource) {
  const bool secrets = resource.group.empty() && resource.plural == "secrets";
  return secrets ? Packer::Sampling::off : Packer::Sampling::on;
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
      filing_for_(std::move(filing_for)),
      packer_(sampling_of_kind(shelf_->resource)) {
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

std::shared_ptr<void> EntryMaker::decode_enough(bool stays_decoded, const WireObject& wire,
                                                ObjectWeight& weight) const {
  if (stays_decoded || needed_.empty() || wire.encoding != Encoding::protobuf) {
    return shelf_->decode(wire, weight);
  }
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
  const bool unlimited = shelf_->pool.budget() == unlimited_budget;
  const bool stays_decoded = unlimited || type != DeltaType::replaced;
  note_new_indexes();
  ObjectWeight weight;
  const std::shared_ptr<void> object = decode_enough(stays_decoded, wire, weight);
  DecodedEntry decoded(metadata_of(table, object.get()), object);
  // After the entry has taken its metadata, so that no transform can damage the cache.
  if (shelf_->trimming) {
    shelf_->trimming->transform(object.get());
    mark_trimmed(shelf_->trimming, object.get());
  }

  RawDelta delta{.type = type};
  if (filing_for_ && type != DeltaType::deleted)
    delta.filing = filing_for_->filing_of(decoded, indexes_);
  if (unlimited) {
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
  auto packed = std::make_shared<const PackedEntry>(std::move(decoded), shelf_, packer_, kept);
  if (stays_decoded) packed->keep(object, weight, Reading::single);
  delta.entry = std::move(packed);
  return delta;
}

void EntryMaker::raise_budget(std::size_t budget) { shelf_->pool.raise_budget(budget); }

void EntryMaker::use_part_of_budget(double part) { shelf_->pool.use_part_of_budget(part); }

CacheMemory EntryMaker::memory() const {
  return {.packed = packer_.totals().packed,
          .dictionaries = packer_.totals().dictionaries,
          .decoded = shelf_->pool.weight() + shelf_->unpacked_weight};
}

}  // namespace kubeloop::detail
