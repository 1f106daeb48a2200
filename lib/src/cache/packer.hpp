#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace kubeloop::detail {

/// How many bytes a packer's results hold, for as long as they live.
struct PackedTotals {
  std::atomic<std::size_t> packed = 0;
  std::atomic<std::size_t> dictionaries = 0;
};

class PackingDictionary;

/// Compressed bytes, with their dictionary. Any thread may unpack them.
class PackedBytes {
 public:
  PackedBytes(std::shared_ptr<const PackingDictionary> dictionary, std::string_view stored,
              std::size_t original_size);
  PackedBytes(const PackedBytes&) = delete;
  PackedBytes& operator=(const PackedBytes&) = delete;
  ~PackedBytes();

  [[nodiscard]] std::string unpack() const;
  [[nodiscard]] std::size_t original_size() const { return original_size_; }

 private:
  std::shared_ptr<const PackingDictionary> dictionary_;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a string would add 24 bytes to every entry.
  std::unique_ptr<char[]> stored_;
  /// The same as the original's if that is stored as it is.
  std::uint32_t stored_size_;
  std::uint32_t original_size_;
};

/// Compresses the objects of one kind with LZ4, against samples of earlier ones.
///
/// The first object is the first dictionary. Objects then pass in rounds. Samples from one round
/// make a rival, which is tried on some objects of the next, and takes over if it would have saved
/// more than it costs. A dictionary lives as long as anything that was packed against it, and no
/// rival takes over while they fill `dictionary_limit`.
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

  [[nodiscard]] PackedBytes pack(std::string_view bytes);
  /// Safe from any thread.
  [[nodiscard]] const PackedTotals& totals() const { return *totals_; }

 private:
  class Compressor;

  void learn_from(std::string_view bytes, std::size_t packed_size);
  void end_round();

  Sampling sampling_;
  std::shared_ptr<PackedTotals> totals_ = std::make_shared<PackedTotals>();
  std::unique_ptr<Compressor> current_;
  std::unique_ptr<Compressor> rival_;

  // Of this round:
  std::size_t seen_ = 0;
  std::string samples_;
  std::size_t trials_by_current_ = 0;
  std::size_t trials_by_rival_ = 0;
};

}  // namespace kubeloop::detail
