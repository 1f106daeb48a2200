#include "http/gzip_body.hpp"

#include <zlib.h>

#include <array>
#include <kubeloop/loop/loop.hpp>

namespace kubeloop::detail {
namespace {

class GzipBody final : public BodyReader {
 public:
  explicit GzipBody(std::unique_ptr<BodyReader> compressed) : compressed_(std::move(compressed)) {
    constexpr int gzip_framing = 16;
    if (inflateInit2(&zlib_, MAX_WBITS + gzip_framing) != Z_OK) throw std::bad_alloc();
  }
  GzipBody(const GzipBody&) = delete;
  GzipBody& operator=(const GzipBody&) = delete;
  ~GzipBody() override { inflateEnd(&zlib_); }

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
  std::size_t inflate_some() {
    const std::string_view input = input_.substr(0, output_.size());
    zlib_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    zlib_.avail_in = static_cast<uInt>(input.size());
    zlib_.next_out = reinterpret_cast<Bytef*>(output_.data());
    zlib_.avail_out = static_cast<uInt>(output_.size());
    const int result = inflate(&zlib_, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR) {
      throw TransportError(TransportError::Cause::protocol,
                           std::string("a gzip response is corrupt: ") +
                               (zlib_.msg != nullptr ? zlib_.msg : zError(result)));
    }
    input_.remove_prefix(input.size() - zlib_.avail_in);
    inside_member_ = result != Z_STREAM_END;
    output_was_full_ = inside_member_ && zlib_.avail_out == 0;
    // Several members may follow one another.
    if (!inside_member_) inflateReset(&zlib_);
    return output_.size() - zlib_.avail_out;
  }

  std::unique_ptr<BodyReader> compressed_;
  z_stream zlib_{};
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
