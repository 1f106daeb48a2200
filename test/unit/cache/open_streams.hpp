#pragma once

#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/channel.hpp>

namespace kubeloop::test {

/// Answers every request with a stream that the test writes to.
class OpenStreams final : public RoundTripper {
 public:
  using Stream = Channel<std::string>;

  Task<HttpResponse> round_trip(HttpRequest /*request*/) override {
    streams.push_back(std::make_shared<Stream>(1));
    co_return HttpResponse{.body = std::make_unique<Body>(streams.back())};
  }

  std::vector<std::shared_ptr<Stream>> streams;

 private:
  class Body final : public BodyReader {
   public:
    explicit Body(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {}
    Task<std::string_view> read() override {
      bytes_ = (co_await stream_->receive()).value_or("");
      co_return bytes_;
    }

   private:
    std::shared_ptr<Stream> stream_;
    std::string bytes_;
  };
};

}  // namespace kubeloop::test
