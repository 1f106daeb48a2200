#include "http/http1_parser.hpp"

#include <algorithm>
#include <limits>

#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/http/parser.hpp>

namespace kubeloop::detail {
namespace {

/// Unlike Beast's string_body, reserves nothing on the word of a Content-Length, and may be emptied
/// halfway. Beast dictates the names.
struct GrowingBeastBody {
  using value_type = std::string;

  class reader {  // NOLINT(readability-identifier-naming)
   public:
    template <class Header>
    reader(Header& /*header*/, std::string& body) : body_(&body) {}

    static void init(const boost::optional<std::uint64_t>& /*length*/,
                     boost::system::error_code& error) {
      error = {};
    }
    static void finish(boost::system::error_code& error) { error = {}; }

    template <class Buffers>
    std::size_t put(const Buffers& buffers, boost::system::error_code& error) {
      error = {};
      const std::size_t before = body_->size();
      for (const auto buffer : boost::beast::buffers_range_ref(buffers)) {
        body_->append(static_cast<const char*>(buffer.data()), buffer.size());
      }
      return body_->size() - before;
    }

   private:
    std::string* body_;
  };
};

template <bool IsRequest>
class BeastHttp1Parser final : public Http1Parser {
 public:
  BeastHttp1Parser(std::size_t header_limit, bool bodiless)
      : header_limit_(std::min<std::size_t>(header_limit, std::numeric_limits<int>::max())) {
    parser_.header_limit(static_cast<std::uint32_t>(header_limit_));
    parser_.body_limit(std::numeric_limits<std::uint64_t>::max());
    parser_.skip(bodiless);
  }

  void parse(std::string& input) override {
    std::string_view rest = input;
    bool progress = true;
    while (progress && !rest.empty() && !done()) progress = step(rest);
    input.erase(0, input.size() - rest.size());
    // Bounds a chunk's header and the trailers, which Beast waits for whole.
    if (!done() && input.size() > header_limit_) throw HeadersTooLarge(header_limit_);
  }

  void end_input() override {
    boost::system::error_code error;
    if (started()) parser_.put_eof(error);
    if (!started() || error) {
      throw TransportError(TransportError::Cause::interrupted, "the peer closed the connection");
    }
  }

  [[nodiscard]] bool has_head() const override { return parser_.is_header_done(); }
  [[nodiscard]] bool started() const override { return parser_.got_some(); }
  [[nodiscard]] bool done() const override { return parser_.is_done(); }
  std::string& body() override { return parser_.get().body(); }

  [[nodiscard]] Http1Head head() const override {
    const auto& message = parser_.get();
    Http1Head head{.version_1_0 = message.version() == 10, .keep_alive = parser_.keep_alive()};
    if constexpr (IsRequest) {
      head.method = std::string(message.method_string());
      head.target = std::string(message.target());
    } else {
      head.status = static_cast<int>(message.result_int());
    }
    if (const auto length = parser_.content_length()) head.content_length = *length;
    for (const auto& field : message) {
      const auto name = field.name_string();
      head.headers.add({name.data(), name.size()}, {field.value().data(), field.value().size()});
    }
    return head;
  }

 private:
  bool step(std::string_view& rest) {
    const bool in_head = !has_head();
    boost::system::error_code error;
    std::size_t used = 0;
    try {
      used = parser_.put(boost::asio::buffer(rest.data(), rest.size()), error);
    } catch (const std::length_error&) {
      throw TransportError(TransportError::Cause::protocol, "one header is over 64 KiB");
    }
    rest.remove_prefix(used);
    if (in_head) header_bytes_ += used;
    if (error == boost::beast::http::error::header_limit || header_bytes_ > header_limit_) {
      throw HeadersTooLarge(header_limit_);
    }
    if (error == boost::beast::http::error::need_more) return false;
    if (error) {
      throw TransportError(TransportError::Cause::protocol,
                           "what it sent is not valid HTTP (" + error.message() + ")");
    }
    return used > 0;
  }

  boost::beast::http::parser<IsRequest, GrowingBeastBody> parser_;
  std::size_t header_limit_;
  std::size_t header_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Http1Parser> Http1Parser::for_request(std::size_t header_limit) {
  return std::make_unique<BeastHttp1Parser<true>>(header_limit, false);
}

std::unique_ptr<Http1Parser> Http1Parser::for_response(bool bodiless) {
  return std::make_unique<BeastHttp1Parser<false>>(max_response_header_bytes, bodiless);
}

}  // namespace kubeloop::detail
