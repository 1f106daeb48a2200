#include "observe/request_metrics.hpp"

namespace kubeloop::detail {
namespace {

class RequestCounter final : public RoundTripper {
 public:
  RequestCounter(Metrics metrics, std::string host, std::shared_ptr<RoundTripper> next)
      : metrics_(std::move(metrics)), host_(std::move(host)), next_(std::move(next)) {}

  Task<HttpResponse> round_trip(HttpRequest request) override {
    const HttpMethod method = request.method;
    try {
      HttpResponse response = co_await next_->round_trip(std::move(request));
      count(method, response.status);
      co_return response;
    } catch (const TransportError&) {
      count(method, no_reply);
      throw;
    }
  }

 private:
  static constexpr int no_reply = 0;

  void count(HttpMethod method, int status) {
    const auto [place, fresh] = counters_.try_emplace({method, status});
    if (fresh) {
      place->second =
          metrics_.counter("rest_client_requests_total", "Requests to API servers.",
                           {{"code", status == no_reply ? "<error>" : std::to_string(status)},
                            {"host", host_},
                            {"method", std::string(to_string(method))}});
    }
    place->second.add();
  }

  Metrics metrics_;
  std::string host_;
  std::shared_ptr<RoundTripper> next_;
  std::map<std::pair<HttpMethod, int>, Counter> counters_;
};

}  // namespace

std::shared_ptr<RoundTripper> count_requests(Metrics metrics, std::string host,
                                             std::shared_ptr<RoundTripper> next) {
  return std::make_shared<RequestCounter>(std::move(metrics), std::move(host), std::move(next));
}

}  // namespace kubeloop::detail
