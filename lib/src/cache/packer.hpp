#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include <boost/unordered/unordered_flat_map.hpp>

namespace kubeloop::detail {

/// How many bytes a packer's results hold, for as long as they live.
struct PackedTotals {
  std::atomic<std::size_t> packed = 0;
  /// What `hold` has stored as it came.
  std::atomic<std::size_t> held = 0;
  std::atomic<std::size_t> dictionaries = 0;
  /// Results that have been dropped, and stay because their siblings were packed against them.
  std::atomic<std::size_t> former_siblings = 0;
};

/// Objects that are likely to be near copies of each other have the same number. A wrong one costs
/// only room.
// NOLINTNEXTLINE(performance-enum-size): it holds any number.
enum class FamilyId : std::uint32_t { none };

struct PackedBlock;

/// The bytes of one object. Any thread may unpack or destroy them, while their packer lives.
class PackedBytes {
 public:
  PackedBytes(PackedBytes&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  PackedBytes& operator=(PackedBytes&& other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~PackedBytes();

  [[nodiscard]] std::string unpack() const;
  [[nodiscard]] std::size_t original_size() const;

 private:
  friend class Packer;
  explicit PackedBytes(PackedBlock* block) : block_(block) {}

  PackedBlock* block_;
};

/// Compresses the objects of one kind with LZ4, against a sibling or else against a dictionary.
///
/// The first object is the first dictionary. Objects then pass in rounds. Samples from one round
/// make a rival, which is tried on some objects of the next, and takes over if it would have saved
/// more than it costs. A dictionary lives as long as anything that was packed against it, and no
/// rival takes over while they fill `dictionary_limit`.
///
/// The first of a family is packed against the dictionary, and its siblings against it. So it costs
/// nothing more while its own object lives, and afterwards stays until the last of them has gone.
/// No sibling is used while such leftovers exceed both `dictionary_limit` and all that is packed.
///
/// One thread at a time may pack.
class Packer {
 public:
  static constexpr std::size_t dictionary_limit = std::size_t{1} << 20;
  static constexpr std::size_t objects_per_round = 256;

  enum class Sampling : std::uint8_t {
    on,
    /// No object's bytes outlive it, or affect the size of another.
    off,
  };

  explicit Packer(Sampling sampling);
  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;
  ~Packer();

  [[nodiscard]] PackedBytes pack(std::string_view bytes, FamilyId family = FamilyId::none);
  /// Only copies the bytes, for a later `pack`.
  [[nodiscard]] PackedBytes hold(std::string_view bytes, FamilyId family);
  [[nodiscard]] PackedBytes pack(const PackedBytes& held);
  /// Safe from any thread.
  [[nodiscard]] const PackedTotals& totals() const { return totals_; }

 private:
  friend struct PackedBlock;
  class Compressor;
  struct Dictionary;
  struct Release {
    void operator()(PackedBlock* block) const;
  };
  using BlockUse = std::unique_ptr<PackedBlock, Release>;

  [[nodiscard]] BlockUse sibling_for(FamilyId family, std::size_t size);
  [[nodiscard]] const Compressor& compressor_of(const PackedBlock& sibling);
  void forget(const PackedBlock& eldest);
  void learn_from(std::string_view bytes, std::size_t packed_size);
  void end_round();

  Sampling sampling_;
  PackedTotals totals_;

  /// Guards the next two, which name blocks without keeping them alive.
  std::mutex families_mutex_;
  boost::unordered_flat_map<FamilyId, PackedBlock*> eldest_;
  const PackedBlock* loaded_sibling_ = nullptr;
  std::string sibling_text_;
  std::unique_ptr<Compressor> by_sibling_;

  std::unique_ptr<Dictionary> current_;
  std::unique_ptr<Dictionary> rival_;
  // Of this round:
  std::size_t seen_ = 0;
  std::string samples_;
  std::size_t trials_by_current_ = 0;
  std::size_t trials_by_rival_ = 0;
};

}  // namespace kubeloop::detail
