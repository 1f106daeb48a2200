#include "cache/packer.hpp"

#include <lz4.h>

#include <algorithm>
#include <kubeloop/base/error.hpp>
#include <new>

#include <boost/container/small_vector.hpp>

namespace kubeloop::detail {
namespace {

/// LZ4 looks back 64 KiB, and the object itself takes some of that.
constexpr std::size_t largest_dictionary = std::size_t{48} << 10;
/// What siblings share lies about one sibling's length apart.
constexpr std::size_t largest_sibling = std::size_t{60} << 10;
constexpr std::size_t samples_per_round = 8;
constexpr std::size_t objects_per_trial = 16;
/// The most thorough. At 4, a Pod with no sibling takes a third less time, and a tenth more room.
constexpr int acceleration = 1;
/// What is kept of a FamilyId, so that a block's members take 32 bytes.
constexpr unsigned family_bits = 30;

using PackingRoom = boost::container::small_vector<char, std::size_t{16} << 10>;

}  // namespace

/// One allocation: these members, and then the stored bytes.
struct PackedBlock {
  // NOLINTNEXTLINE(performance-enum-size): it shares a word with the family.
  enum class Role : std::uint32_t { packed, held, dictionary, former_sibling };

  /// It has one user. It is a user of `basis`, unless that is null.
  static PackedBlock* make(Packer& packer, Role role, std::string_view stored,
                           std::size_t original_size, PackedBlock* basis = nullptr,
                           FamilyId family = FamilyId::none) {
    auto* block = new (::operator new(sizeof(PackedBlock) + stored.size()))
        PackedBlock{.packer = packer,
                    .basis = basis,
                    .original_size = static_cast<std::uint32_t>(original_size),
                    .stored_size = static_cast<std::uint32_t>(stored.size()),
                    .family = family,
                    .role = role};
    std::ranges::copy(stored, reinterpret_cast<char*>(block + 1));
    if (basis != nullptr) ++basis->users;
    block->total() += stored.size();
    return block;
  }

  static void release(PackedBlock* block) {
    while (block != nullptr && --block->users == 0) {
      if (block->role == Role::former_sibling) block->packer.forget(*block);
      block->total() -= block->stored_size;
      ::operator delete(std::exchange(block, block->basis));
    }
  }

  /// Fails if its last user has gone, and is about to make the packer forget it.
  bool try_to_use() {
    std::uint32_t known = users;
    while (known != 0 && !users.compare_exchange_weak(known, known + 1)) {
    }
    return known != 0;
  }

  [[nodiscard]] std::atomic<std::size_t>& total() const {
    PackedTotals& totals = packer.totals_;
    if (role == Role::packed) return totals.packed;
    if (role == Role::held) return totals.held;
    return role == Role::dictionary ? totals.dictionaries : totals.former_siblings;
  }

  [[nodiscard]] std::string_view stored() const {
    return {reinterpret_cast<const char*>(this + 1), stored_size};
  }

  /// `target` has room for the original.
  void unpack_into(char* target) const {
    if (stored_size == original_size) {
      std::ranges::copy(stored(), target);
      return;
    }
    PackingRoom room;
    std::string_view against = basis->stored();
    if (basis->stored_size != basis->original_size) {
      room.resize(basis->original_size, boost::container::default_init);
      basis->unpack_into(room.data());
      against = {room.data(), room.size()};
    }
    const int size = LZ4_decompress_safe_usingDict(
        stored().data(), target, static_cast<int>(stored_size), static_cast<int>(original_size),
        against.data(), static_cast<int>(against.size()));
    if (std::cmp_not_equal(size, original_size)) {
      throw DecodeError("a cached object is damaged: something has written over its memory");
    }
  }

  Packer& packer;
  /// What it was packed against: a dictionary, or the eldest of its family.
  PackedBlock* basis;
  std::atomic<std::uint32_t> users = 1;
  std::uint32_t original_size;
  /// The same as the original's if that is stored as it is.
  std::uint32_t stored_size;
  // Only its `PackedBytes` and its last user touch these two.
  /// Of an eldest, or of bytes that are held.
  FamilyId family : family_bits;
  Role role : 2;
};

PackedBytes::~PackedBytes() {
  if (block_ == nullptr) return;
  if (block_->role == PackedBlock::Role::packed && block_->family != FamilyId::none) {
    block_->total() -= block_->stored_size;
    block_->role = PackedBlock::Role::former_sibling;
    block_->total() += block_->stored_size;
  }
  PackedBlock::release(block_);
}

std::string PackedBytes::unpack() const {
  if (block_->stored_size == block_->original_size) return std::string(block_->stored());
  std::string bytes(block_->original_size, '\0');
  block_->unpack_into(bytes.data());
  return bytes;
}

std::size_t PackedBytes::original_size() const { return block_->original_size; }

void Packer::Release::operator()(PackedBlock* block) const { PackedBlock::release(block); }

/// The table by which LZ4 searches a text. Unpacking needs no table.
class Packer::Compressor {
 public:
  Compressor() { LZ4_initStream(&loaded_, sizeof loaded_); }

  /// `text` must stay as it is while this is used.
  void load(std::string_view text) {
    LZ4_loadDict(&loaded_, text.data(), static_cast<int>(text.size()));
  }

  /// Gives a part of `room`, or `bytes` themselves if they do not shrink.
  [[nodiscard]] std::string_view compress(std::string_view bytes, PackingRoom& room) const {
    LZ4_stream_t stream = loaded_;
    const int original = static_cast<int>(bytes.size());
    // LZ4 is quicker when it has room for the worst case.
    const int worst = LZ4_compressBound(original);
    room.resize(static_cast<std::size_t>(worst), boost::container::default_init);
    const int size = LZ4_compress_fast_continue(&stream, bytes.data(), room.data(), original, worst,
                                                acceleration);
    if (size <= 0 || size >= original) return bytes;
    return {room.data(), static_cast<std::size_t>(size)};
  }

 private:
  LZ4_stream_t loaded_{};
};

struct Packer::Dictionary {
  Dictionary(Packer& packer, std::string_view samples)
      : block(PackedBlock::make(packer, PackedBlock::Role::dictionary,
                                samples.substr(0, largest_dictionary),
                                std::min(samples.size(), largest_dictionary))) {
    compressor.load(block->stored());
  }

  BlockUse block;
  Compressor compressor;
  /// How many it has served.
  std::size_t rounds = 0;
};

Packer::Packer(Sampling sampling) : sampling_(sampling) {}

Packer::~Packer() = default;

PackedBytes Packer::hold(std::string_view bytes, FamilyId family) {
  return PackedBytes(
      PackedBlock::make(*this, PackedBlock::Role::held, bytes, bytes.size(), nullptr, family));
}

PackedBytes Packer::pack(const PackedBytes& held) {
  return pack(held.block_->stored(), held.block_->family);
}

PackedBytes Packer::pack(std::string_view bytes, FamilyId family) {
  family = FamilyId{static_cast<std::uint32_t>(family) % (1U << family_bits)};
  if (sampling_ == Sampling::off || bytes.size() > largest_sibling) family = FamilyId::none;
  const auto result = [&](std::string_view stored, const BlockUse& basis, FamilyId eldest_of) {
    return PackedBytes(PackedBlock::make(*this, PackedBlock::Role::packed, stored, bytes.size(),
                                         basis.get(), eldest_of));
  };

  const BlockUse sibling = sibling_for(family, bytes.size());
  PackingRoom sibling_room;
  const std::string_view by_sibling =
      sibling ? compressor_of(*sibling).compress(bytes, sibling_room) : bytes;
  const auto sibling_beats = [&](std::size_t size) {
    return sibling && by_sibling.size() < size - size / 4;
  };
  // The sibling's own size foretells what the dictionary would give, unless it is a part of that.
  if (sibling && sibling_beats(std::max<std::size_t>(sibling->stored_size, bytes.size() / 12))) {
    return result(by_sibling, sibling, FamilyId::none);
  }

  if (seen_ == objects_per_round) end_round();
  if (!current_) {
    current_ = std::make_unique<Dictionary>(*this, sampling_ == Sampling::on ? bytes : "");
  }
  PackingRoom room;
  const std::string_view stored = current_->compressor.compress(bytes, room);
  if (sibling_beats(stored.size())) return result(by_sibling, sibling, FamilyId::none);
  if (sampling_ == Sampling::on) learn_from(bytes, stored.size());
  PackedBytes packed = result(stored, current_->block, family);
  if (family != FamilyId::none) {
    const std::scoped_lock lock(families_mutex_);
    eldest_[family] = packed.block_;
  }
  return packed;
}

Packer::BlockUse Packer::sibling_for(FamilyId family, std::size_t size) {
  if (family == FamilyId::none ||
      totals_.former_siblings > std::max<std::size_t>(dictionary_limit, totals_.packed)) {
    return nullptr;
  }
  const std::scoped_lock lock(families_mutex_);
  const auto found = eldest_.find(family);
  if (found == eldest_.end()) return nullptr;
  PackedBlock* eldest = found->second;
  // A Pod grows as it starts, and one that has all its status serves the family better.
  const bool outgrown = size > eldest->original_size + eldest->original_size / 8;
  return BlockUse(!outgrown && eldest->try_to_use() ? eldest : nullptr);
}

const Packer::Compressor& Packer::compressor_of(const PackedBlock& sibling) {
  {
    const std::scoped_lock lock(families_mutex_);
    if (loaded_sibling_ == &sibling) return *by_sibling_;
    loaded_sibling_ = nullptr;
  }
  if (!by_sibling_) by_sibling_ = std::make_unique<Compressor>();
  sibling_text_.resize(sibling.original_size);
  sibling.unpack_into(sibling_text_.data());
  by_sibling_->load(sibling_text_);
  const std::scoped_lock lock(families_mutex_);
  loaded_sibling_ = &sibling;
  return *by_sibling_;
}

void Packer::forget(const PackedBlock& eldest) {
  const std::scoped_lock lock(families_mutex_);
  if (loaded_sibling_ == &eldest) loaded_sibling_ = nullptr;
  const auto found = eldest_.find(FamilyId{eldest.family});
  if (found != eldest_.end() && found->second == &eldest) eldest_.erase(found);
}

void Packer::learn_from(std::string_view bytes, std::size_t packed_size) {
  ++seen_;
  if (rival_ && seen_ % objects_per_trial == 0) {
    trials_by_current_ += packed_size;
    PackingRoom room;
    trials_by_rival_ += rival_->compressor.compress(bytes, room).size();
  }
  const bool due = seen_ % (objects_per_round / samples_per_round) == 0;
  if (due && (samples_.empty() || samples_.size() + bytes.size() <= largest_dictionary)) {
    samples_ += bytes.substr(0, largest_dictionary);
  }
}

void Packer::end_round() {
  ++current_->rounds;
  if (rival_) {
    const std::size_t by_current = trials_by_current_ * objects_per_trial;
    const std::size_t by_rival = trials_by_rival_ * objects_per_trial;
    // It is likely to serve for as long as the present one has. The fiftieth keeps chance from
    // using up the room for dictionaries.
    const std::size_t cost = rival_->block->stored_size / current_->rounds + by_current / 50;
    const bool pays = by_rival + cost < by_current;
    const bool fits = totals_.dictionaries + largest_dictionary <= dictionary_limit;
    if (pays && fits) current_ = std::move(rival_);
  }
  rival_.reset();
  rival_ = std::make_unique<Dictionary>(*this, std::exchange(samples_, {}));
  seen_ = trials_by_current_ = trials_by_rival_ = 0;
}

}  // namespace kubeloop::detail
