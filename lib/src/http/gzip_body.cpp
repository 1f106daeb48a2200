#include "http/gzip_body.hpp"

#include <isa-l/igzip_lib.h>

#include <array>
#include <cstdint>
#include <kubeloop/loop/loop.hpp>
#include <optional>

namespace kubeloop::detail {
namespace {

std::string gzip_fault(int result) {
  if (result == ISAL_INCORRECT_CHECKSUM) return "its checksum is wrong";
  if (result == ISAL_INVALID_WRAPPER || result == ISAL_UNSUPPORTED_METHOD) return "it is not gzip";
  return "its data cannot be inflated";
}

class GzipBody final : public BodyReader {
 public:
  explicit GzipBody(std::unique_ptr<BodyReader> compressed) : compressed_(std::move(compressed)) {
    start_member();
  }

  Task<std::string_view> read() override {
    // A little input can make a great deal of output, with no wait in between.
    constexpr unsigned reads_per_turn = 16;
    if (++reads_ % reads_per_turn == 0) co_await yield();
    while (true) {
      if (input_.empty() && !output_was_full_) {
        input_ = co_await compressed_->read();
        if (input_.empty() && !inside_member_) co_return std::string_view();
        if (input_.empty()) {
          throw TransportError(TransportError::Cause::interrupted,
                               "a gzip response ends before its data does");
        }
      }
      if (const std::size_t size = inflate_some()) co_return std::string_view(output_.data(), size);
    }
  }

 private:
  void start_member() {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    isal_gzip_header_init(&header_.emplace());
  }

  std::size_t inflate_some() {
    const std::string_view input = input_.substr(0, output_.size());
    state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));
    state_.avail_in = static_cast<std::uint32_t>(input.size());
    state_.next_out = reinterpret_cast<std::uint8_t*>(output_.data());
    state_.avail_out = static_cast<std::uint32_t>(output_.size());
    // isal_inflate can read a header too, but not one that arrives in pieces.
    const int result = header_ ? isal_read_gzip_header(&state_, &*header_) : isal_inflate(&state_);
    if (result == ISAL_DECOMP_OK) {
      header_.reset();
    } else if (result != ISAL_END_INPUT) {
      throw TransportError(TransportError::Cause::protocol,
                           "a gzip response is corrupt: " + gzip_fault(result));
    }
    input_.remove_prefix(input.size() - state_.avail_in);
    const std::size_t inflated = output_.size() - state_.avail_out;
    inside_member_ = state_.block_state != ISAL_BLOCK_FINISH;
    output_was_full_ = inside_member_ && inflated == output_.size();
    // Several members may follow one another.
    if (!inside_member_) start_member();
    return inflated;
  }

  std::unique_ptr<BodyReader> compressed_;
  inflate_state state_{};
  /// Set until the member's header has been read.
  std::optional<isal_gzip_header> header_;
  std::string_view input_;
  std::array<char, std::size_t{64} << 10U> output_{};
  unsigned reads_ = 0;
  bool inside_member_ = false;
  bool output_was_full_ = false;
};

}  // namespace

std::unique_ptr<BodyReader> make_gzip_body(std::unique_ptr<BodyReader> compressed) {
  return std::make_unique<GzipBody>(std::move(compressed));
}

}  // namespace kubeloop::detail
