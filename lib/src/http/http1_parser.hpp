#pragma once

#include <cstddef>
#include <cstdint>
#include <kubeloop/http/round_tripper.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace kubeloop::detail {

/// The limit on a response's headers, over either version of HTTP.
inline constexpr std::size_t max_response_header_bytes = std::size_t{1} << 20U;

/// What comes before a body. A request has no status, and a response no method or target.
struct Http1Head {
  std::string method{};
  std::string target{};
  int status = 0;
  bool version_1_0 = false;
  bool keep_alive = false;
  std::optional<std::uint64_t> content_length{};
  Headers headers{};
};

class HeadersTooLarge : public TransportError {
 public:
  explicit HeadersTooLarge(std::size_t limit)
      : TransportError(Cause::protocol,
                       "the headers are over the limit of " + std::to_string(limit) + " bytes") {}
};

/// Parses one HTTP/1 message, with no I/O. Failures are TransportErrors with only the reason.
class Http1Parser {
 public:
  static std::unique_ptr<Http1Parser> for_request(std::size_t header_limit);
  /// `bodiless` is for the replies to HEAD and CONNECT, whatever their headers say.
  static std::unique_ptr<Http1Parser> for_response(bool bodiless);

  virtual ~Http1Parser() = default;

  /// Takes what it can from the front of `input`, and never more than the message.
  virtual void parse(std::string& input) = 0;
  /// No more input will come. Throws unless that is how this message ends.
  virtual void end_input() = 0;

  [[nodiscard]] virtual bool has_head() const = 0;
  [[nodiscard]] virtual bool started() const = 0;
  [[nodiscard]] virtual bool done() const = 0;
  [[nodiscard]] virtual Http1Head head() const = 0;
  /// The body's bytes so far. The caller may take them away.
  virtual std::string& body() = 0;
};

}  // namespace kubeloop::detail
