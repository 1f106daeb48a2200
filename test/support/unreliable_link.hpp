#pragma once

#include <algorithm>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/loop.hpp>

namespace kubeloop::test {

/// Stands between one client and a server, and fails as a test tells it to.
class UnreliableLink final : public RoundTripper {
 public:
  explicit UnreliableLink(std::shared_ptr<RoundTripper> server) : server_(std::move(server)) {}

  /// No request arrives.
  bool cut = false;
  /// How many writes are to arrive and lose their reply.
  int replies_to_lose = 0;
  /// Passes between a request's effect and its reply.
  Duration reply_delay{};
  /// Sees each request first, and may answer in the server's place.
  std::function<std::optional<HttpResponse>(const HttpRequest&)> intercept;
  /// All that were tried.
  std::vector<HttpRequest> requests;

  [[nodiscard]] auto count(HttpMethod method) const {
    return std::ranges::count(requests, method, &HttpRequest::method);
  }

  Task<HttpResponse> round_trip(HttpRequest request) override {
    requests.push_back(request);
    if (cut) throw TransportError(TransportError::Cause::unreachable, "the link is cut");
    if (intercept) {
      if (auto answer = intercept(request)) co_return std::move(*answer);
    }
    const bool lose = request.method != HttpMethod::get && replies_to_lose > 0;
    HttpResponse response = co_await server_->round_trip(std::move(request));
    if (lose) {
      --replies_to_lose;
      throw TransportError(TransportError::Cause::interrupted, "the reply was lost");
    }
    if (reply_delay > Duration::zero()) co_await sleep_for(reply_delay);
    co_return response;
  }

 private:
  std::shared_ptr<RoundTripper> server_;
};

}  // namespace kubeloop::test
