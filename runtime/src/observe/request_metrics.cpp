#include "observe/request_metrics.hpp"

#include "observe/current_span.hpp"
#include "observe/request_span.hpp"

namespace kubeloop::detail {
namespace {

/// Those of Kubernetes' own components.
const std::vector<double>& request_time_buckets() {
  static const std::vector<double> bounds{0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60};
  return bounds;
}

/// Within a value of the query, "=" is percent-encoded.
bool asks_to(const HttpRequest& request, std::string_view parameter) {
  return request.method == HttpMethod::get && request.target.find(parameter) != std::string::npos;
}

/// A request that is under way.
struct RequestClock {
  Loop loop;
  TimePoint start;
  /// May be null.
  std::shared_ptr<OpenSpan> span;
  Histogram times{};

  void stop() const {
    times.observe(loop.now() - start);
    if (span) span->end();
  }
};

/// Stops the clock when its reader is done with it.
class TimedBody final : public BodyReader {
 public:
  TimedBody(std::unique_ptr<BodyReader> body, RequestClock clock)
      : body_(std::move(body)), clock_(std::move(clock)) {}
  TimedBody(const TimedBody&) = delete;
  TimedBody& operator=(const TimedBody&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
  ~TimedBody() override { clock_.stop(); }

  Task<std::string_view> read() override { return clock_.span ? read_in_span() : body_->read(); }

 private:
  Task<std::string_view> read_in_span() {
    try {
      co_return co_await body_->read();
    } catch (...) {
      clock_.span->fail(std::current_exception());
      throw;
    }
  }

  std::unique_ptr<BodyReader> body_;
  RequestClock clock_;
};

class ObservedLink : public RoundTripper {
 public:
  ObservedLink(Loop loop, std::string host, std::shared_ptr<RoundTripper> next)
      : loop_(std::move(loop)), host_(std::move(host)), next_(std::move(next)) {}

  Task<HttpResponse> round_trip(HttpRequest request) final {
    const HttpMethod method = request.method;
    const bool watches = asks_to(request, "watch=true");
    const bool streams = watches || asks_to(request, "follow=true");
    const std::shared_ptr<OpenSpan> parent = span_of(co_await boost::asio::this_coro::executor);
    RequestClock clock{loop_, loop_.now(),
                       parent ? start_request_span(*parent, host_, request) : nullptr};
    HttpResponse response;
    try {
      response = co_await next_->round_trip(std::move(request));
    } catch (const std::exception& error) {
      // A timeout comes as a cancellation, but so does the end of every watch.
      const bool is_unanswered = dynamic_cast<const TransportError*>(&error) != nullptr ||
                                 (!watches && is_cancellation(error));
      if (is_unanswered) clock.times = record(method, no_reply, watches);
      if (clock.span) clock.span->fail(std::current_exception());
      clock.stop();
      throw;
    }
    clock.times = record(method, response.status, watches);
    if (clock.span) note_reply_status(*clock.span, response.status);
    if (streams || response.socket) {
      clock.stop();
    } else {
      response.body = std::make_unique<TimedBody>(std::move(response.body), std::move(clock));
    }
    co_return response;
  }

 protected:
  static constexpr int no_reply = 0;

  [[nodiscard]] const std::string& host() const { return host_; }

 private:
  /// Counts a request, and gives the histogram for its time.
  virtual Histogram record(HttpMethod method, int status, bool watches) = 0;

  Loop loop_;
  std::string host_;
  std::shared_ptr<RoundTripper> next_;
};

class ObservedApiLink final : public ObservedLink {
 public:
  ObservedApiLink(Loop loop, Metrics metrics, std::string server,
                  std::shared_ptr<RoundTripper> next)
      : ObservedLink(std::move(loop), std::move(server), std::move(next)),
        metrics_(std::move(metrics)) {}

 private:
  Histogram record(HttpMethod method, int status, bool watches) override {
    count(method, status);
    if (watches) return {};
    const auto [place, fresh] = times_.try_emplace(method);
    if (fresh) {
      place->second = metrics_.histogram(
          "rest_client_request_duration_seconds", "How long API servers took to answer.",
          {{"host", host()}, {"verb", std::string(to_string(method))}}, request_time_buckets());
    }
    return place->second;
  }

  void count(HttpMethod method, int status) {
    const auto [place, fresh] = counters_.try_emplace({method, status});
    if (fresh) {
      place->second =
          metrics_.counter("rest_client_requests_total", "Requests to API servers.",
                           {{"code", status == no_reply ? "<error>" : std::to_string(status)},
                            {"host", host()},
                            {"method", std::string(to_string(method))}});
    }
    place->second.add();
  }

  Metrics metrics_;
  std::map<std::pair<HttpMethod, int>, Counter> counters_;
  std::map<HttpMethod, Histogram> times_;
};

class ObservedAppLink final : public ObservedLink {
 public:
  ObservedAppLink(Loop loop, Metrics metrics, std::string controller, std::string server,
                  std::shared_ptr<RoundTripper> next)
      : ObservedLink(std::move(loop), std::move(server), std::move(next)),
        metrics_(std::move(metrics)),
        controller_(std::move(controller)) {}

 private:
  Histogram record(HttpMethod method, int status, bool /*watches*/) override {
    const int hundreds = status / 100;
    const auto [place, fresh] = times_.try_emplace({method, hundreds});
    if (fresh) {
      place->second = metrics_.histogram(
          "kubeloop_app_request_duration_seconds", "How long applications took to answer.",
          {{"code", hundreds == 0 ? "<error>" : std::to_string(hundreds) + "xx"},
           {"controller", controller_},
           {"method", std::string(to_string(method))}},
          request_time_buckets());
    }
    return place->second;
  }

  Metrics metrics_;
  std::string controller_;
  std::map<std::pair<HttpMethod, int>, Histogram> times_;
};

}  // namespace

std::shared_ptr<RoundTripper> observe_api_requests(Loop loop, Metrics metrics, std::string host,
                                                   std::shared_ptr<RoundTripper> next) {
  return std::make_shared<ObservedApiLink>(std::move(loop), std::move(metrics), std::move(host),
                                           std::move(next));
}

std::shared_ptr<RoundTripper> observe_app_requests(Loop loop, Metrics metrics,
                                                   std::string controller, std::string host,
                                                   std::shared_ptr<RoundTripper> next) {
  return std::make_shared<ObservedAppLink>(std::move(loop), std::move(metrics),
                                           std::move(controller), std::move(host), std::move(next));
}

}  // namespace kubeloop::detail
