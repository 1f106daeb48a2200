#pragma once

#include <array>
#include <memory>
#include <string>

#include "http/byte_stream.hpp"
#include "http/http1_parser.hpp"

namespace kubeloop::detail {

/// A stream, and the bytes from it that no HTTP/1 message has claimed yet.
class Http1Wire {
 public:
  explicit Http1Wire(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}

  [[nodiscard]] ByteStream& stream() const { return *stream_; }
  std::unique_ptr<ByteStream> release() { return std::move(stream_); }
  [[nodiscard]] std::size_t unclaimed() const { return input_.size(); }

  /// Waits for more bytes. False at the end of the stream.
  Task<bool> receive();
  /// Parses until the head is whole, and with it as much of the body as has arrived.
  Task<> read_head(Http1Parser& parser);
  /// Waits for more bytes, and parses them.
  Task<> read_more(Http1Parser& parser);

 private:
  std::unique_ptr<ByteStream> stream_;
  std::string input_;
  std::array<char, std::size_t{16} << 10U> landing_{};
};

/// A first line and headers, with the empty line that ends them.
std::string format_http1_head(std::string_view first_line, const Headers& headers);

/// `headers` without those about one connection or the framing of a body, which are the sender's to
/// decide.
Headers end_to_end_headers(const Headers& headers);

/// The items of a header whose value is a comma-separated list.
std::vector<std::string> header_list(const Headers& headers, std::string_view name);

/// `text` without the spaces and tabs at its ends.
std::string_view trim_header_value(std::string_view text);

}  // namespace kubeloop::detail
