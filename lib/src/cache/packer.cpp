#include "cache/packer.hpp"

#include <lz4.h>

#include <algorithm>
#include <kubeloop/base/error.hpp>
#include <utility>

#include <boost/container/small_vector.hpp>

namespace kubeloop::detail {
namespace {

/// LZ4 looks back 64 KiB, and the object itself takes some of that.
constexpr std::size_t largest_dictionary = std::size_t{32} << 10;
constexpr std::size_t samples_per_round = 4;
constexpr std::size_t objects_per_trial = 16;
/// Packs Pods in two thirds of the time of LZ4's default, into 5% more bytes.
constexpr int acceleration = 4;

using PackingRoom = boost::container::small_vector<char, std::size_t{16} << 10>;

}  // namespace

class PackingDictionary {
 public:
  PackingDictionary(std::string_view samples, std::shared_ptr<PackedTotals> counted_in)
      : text(samples.substr(0, largest_dictionary)), totals(std::move(counted_in)) {
    totals->dictionaries += text.size();
  }
  PackingDictionary(const PackingDictionary&) = delete;
  PackingDictionary& operator=(const PackingDictionary&) = delete;
  ~PackingDictionary() { totals->dictionaries -= text.size(); }

  const std::string text;
  const std::shared_ptr<PackedTotals> totals;
};

PackedBytes::PackedBytes(std::shared_ptr<const PackingDictionary> dictionary,
                         std::string_view stored, std::size_t original_size)
    : dictionary_(std::move(dictionary)),
      // NOLINTNEXTLINE(modernize-avoid-c-arrays)
      stored_(std::make_unique_for_overwrite<char[]>(stored.size())),
      stored_size_(static_cast<std::uint32_t>(stored.size())),
      original_size_(static_cast<std::uint32_t>(original_size)) {
  std::ranges::copy(stored, stored_.get());
  dictionary_->totals->packed += stored_size_;
}

PackedBytes::~PackedBytes() { dictionary_->totals->packed -= stored_size_; }

std::string PackedBytes::unpack() const {
  if (stored_size_ == original_size_) return {stored_.get(), stored_size_};
  std::string bytes(original_size_, '\0');
  const int size = LZ4_decompress_safe_usingDict(
      stored_.get(), bytes.data(), static_cast<int>(stored_size_), static_cast<int>(bytes.size()),
      dictionary_->text.data(), static_cast<int>(dictionary_->text.size()));
  if (std::cmp_not_equal(size, original_size_)) {
    throw DecodeError("a cached object is damaged: something has written over its memory");
  }
  return bytes;
}

/// A dictionary, and the table by which LZ4 searches it. Unpacking needs no table.
class Packer::Compressor {
 public:
  Compressor(std::string_view samples, std::shared_ptr<PackedTotals> totals)
      : dictionary(std::make_shared<const PackingDictionary>(samples, std::move(totals))) {
    LZ4_initStream(&loaded_, sizeof loaded_);
    LZ4_loadDict(&loaded_, dictionary->text.data(), static_cast<int>(dictionary->text.size()));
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

  const std::shared_ptr<const PackingDictionary> dictionary;

 private:
  LZ4_stream_t loaded_{};
};

Packer::Packer(Sampling sampling) : sampling_(sampling) {}

Packer::~Packer() = default;

PackedBytes Packer::pack(std::string_view bytes) {
  if (seen_ == objects_per_round) end_round();
  if (!current_) {
    current_ = std::make_unique<Compressor>(sampling_ == Sampling::on ? bytes : "", totals_);
  }
  PackingRoom room;
  const std::string_view stored = current_->compress(bytes, room);
  if (sampling_ == Sampling::on) learn_from(bytes, stored.size());
  return {current_->dictionary, stored, bytes.size()};
}

void Packer::learn_from(std::string_view bytes, std::size_t packed_size) {
  ++seen_;
  if (rival_ && seen_ % objects_per_trial == 0) {
    trials_by_current_ += packed_size;
    PackingRoom room;
    trials_by_rival_ += rival_->compress(bytes, room).size();
  }
  const bool due = seen_ % (objects_per_round / samples_per_round) == 0;
  if (due && (samples_.empty() || samples_.size() + bytes.size() <= largest_dictionary)) {
    samples_ += bytes.substr(0, largest_dictionary);
  }
}

void Packer::end_round() {
  if (rival_) {
    const std::size_t by_current = trials_by_current_ * objects_per_trial;
    const std::size_t by_rival = trials_by_rival_ * objects_per_trial;
    // The tenth keeps chance from using up the room for dictionaries.
    const bool pays = by_rival + rival_->dictionary->text.size() + by_current / 10 < by_current;
    const bool fits = totals_->dictionaries + largest_dictionary <= dictionary_limit;
    if (pays && fits) current_ = std::move(rival_);
  }
  rival_.reset();
  rival_ = std::make_unique<Compressor>(std::exchange(samples_, {}), totals_);
  seen_ = trials_by_current_ = trials_by_rival_ = 0;
}

}  // namespace kubeloop::detail
