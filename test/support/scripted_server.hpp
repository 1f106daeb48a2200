#pragma once

#include <deque>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/loop.hpp>
#include <vector>

namespace kubeloop::test {

/// A round-tripper that gives prepared replies in order. With none left, a request waits for ever.
class ScriptedServer final : public RoundTripper {
 public:
  enum class Ending : std::uint8_t { clean, reset, silence };

  struct Reply {
    int status = 200;
    /// Each is one read.
    std::vector<std::string> chunks{};
    Ending ending = Ending::clean;
    std::vector<Headers::Field> headers{};
    /// If set, the request fails with this and has no response.
    std::optional<TransportError::Cause> failure{};
  };

  void reply(Reply next) { replies_.push_back(std::move(next)); }
  void reply(int status, std::string body) {
    reply({.status = status, .chunks = {std::move(body)}});
  }

  Task<HttpResponse> round_trip(HttpRequest request) override {
    requests.push_back(std::move(request));
    if (replies_.empty()) co_await sleep_for(forever);
    Reply next = std::move(replies_.front());
    replies_.pop_front();
    if (next.failure) throw TransportError(*next.failure, "scripted failure");
    HttpResponse response{.status = next.status};
    for (const auto& [name, value] : next.headers) response.headers.add(name, value);
    response.body = std::make_unique<Body>(std::move(next));
    co_return response;
  }

  std::vector<HttpRequest> requests;

 private:
  class Body final : public BodyReader {
   public:
    explicit Body(Reply reply) : reply_(std::move(reply)) {}

    Task<std::string_view> read() override {
      if (next_ < reply_.chunks.size()) co_return reply_.chunks[next_++];
      if (reply_.ending == Ending::reset) {
        throw TransportError(TransportError::Cause::interrupted, "scripted reset");
      }
      if (reply_.ending == Ending::silence) co_await sleep_for(forever);
      co_return std::string_view();
    }

   private:
    Reply reply_;
    std::size_t next_ = 0;
  };

  std::deque<Reply> replies_;
};

}  // namespace kubeloop::test
