#include "webhook/webhook_service.hpp"

#include <fmt/core.h>

#include <boost/scope_exit.hpp>
#include "base/ascii.hpp"
#include "object/lookup.hpp"
#include "observe/current_span.hpp"
#include "observe/pages.hpp"
#include "webhook/admission_review.hpp"
#include "webhook/conversion_review.hpp"

namespace kubeloop::detail {
namespace {

/// Holds handlers to the promise of their configuration: no side effects.
class SideEffectGuard final : public RoundTripper {
 public:
  explicit SideEffectGuard(std::shared_ptr<RoundTripper> next) : next_(std::move(next)) {}

  Task<HttpResponse> round_trip(HttpRequest request) override {
    const bool reads = request.method == HttpMethod::get && request.websocket_protocols.empty();
    const bool asks = request.target.starts_with("/apis/authorization.k8s.io/") ||
                      request.target.starts_with("/apis/authentication.k8s.io/");
    if (!reads && !asks) {
      throw InvalidArgument(
          "a webhook may write only if it has WebhookOptions::side_effects, and never in a dry run "
          "or a conversion");
    }
    co_return co_await next_->round_trip(std::move(request));
  }

 private:
  std::shared_ptr<RoundTripper> next_;
};

/// Why a request cannot be a review, going by its head and size alone.
std::optional<TextReply> review_envelope_problem(const HttpRequest& request, bool is_admission) {
  if (request.method != HttpMethod::post) return TextReply{405, "use POST"};
  const std::string type = to_lower(request.headers.get("Content-Type").value_or(""));
  if (type.substr(0, type.find_first_of("; ")) != "application/json") {
    return TextReply{415, "the Content-Type must be application/json"};
  }
  if (is_admission && request.body.size() > max_admission_review_bytes) {
    return TextReply{413, fmt::format("an AdmissionReview may have {} MiB at most",
                                      max_admission_review_bytes >> 20U)};
  }
  return std::nullopt;
}

/// What a reply repeats of its review.
struct ReviewHead {
  std::string_view api_version;
  std::string_view kind;
  std::string_view uid;
};

ReviewHead checked_head(ReviewHead head, std::string_view api_version, std::string_view kind) {
  if (head.api_version != api_version || head.kind != kind) {
    throw DecodeError(fmt::format("the body must be an {} {}", api_version, kind));
  }
  if (head.uid.empty()) throw DecodeError("request.uid is missing");
  return head;
}

Task<TextReply> note_review_status(OpenSpan& span, Task<TextReply> replying) {
  TextReply reply = co_await std::move(replying);
  span.set("http.response.status_code", std::int64_t{reply.status});
  co_return reply;
}

void describe_admission(OpenSpan& span, const Json& request) {
  const ObjectKey key{std::string(lookup::text(request, "namespace")),
                      std::string(lookup::text(request, "name"))};
  span.set("kubeloop.operation", std::string(lookup::text(request, "operation")));
  span.set("kubeloop.key", key.to_string());
}

class WebhookService final : public RoundTripper {
 public:
  WebhookService(WebhookSet webhooks, const WebhookServiceOptions& options)
      : webhooks_(std::move(webhooks)),
        metrics_(options.metrics),
        tracer_(options.tracer),
        tools_{
            .reader = options.make_client([](std::shared_ptr<RoundTripper> next) {
              return std::make_shared<SideEffectGuard>(std::move(next));
            }),
            .writer = options.make_client([](std::shared_ptr<RoundTripper> next) { return next; }),
            .log = options.log} {
    for (const auto& hook : webhooks_.admissions()) add_route(hook->path, hook.get());
    if (!webhooks_.conversions().empty()) add_route(std::string(conversion_path), nullptr);
  }

  Task<HttpResponse> round_trip(HttpRequest request) override {
    const auto found = routes_.find(path_in(request.target));
    if (found == routes_.end()) co_return text_response({404, "there is no webhook here\n"});
    const Route& route = found->second;
    const Loop& loop = tools_.reader.loop();
    const TimePoint start = loop.now();
    route.in_flight.add(1);
    BOOST_SCOPE_EXIT_ALL(&) { route.in_flight.add(-1); };

    Task<TextReply> replying =
        tracer_ ? reply_in_span(route, request) : reply_to(route, request, nullptr);
    TextReply reply = co_await std::move(replying);
    route.latency.observe(loop.now() - start);
    requests(route.path, reply.status).add();
    if (reply.status == 200) co_return text_response(std::move(reply), "application/json");
    if (reply.status < 500) {
      tools_.log.warning("a request to a webhook is no valid review",
                         {{"webhook", route.path}, {"error", reply.body}});
    }
    HttpResponse refusal = text_response({reply.status, reply.body + '\n'});
    if (reply.status == 405) refusal.headers.set("Allow", "POST");
    co_return refusal;
  }

 private:
  struct Route {
    std::string path;
    /// Null for conversions.
    const AdmissionHook* hook;
    Gauge in_flight;
    Histogram latency;
  };

  void add_route(const std::string& path, const AdmissionHook* hook) {
    const MetricLabels labels{{"webhook", path}};
    routes_.emplace(path, Route{path, hook,
                                metrics_.gauge("controller_runtime_webhook_requests_in_flight",
                                               "Reviews that are being answered.", labels),
                                metrics_.histogram("controller_runtime_webhook_latency_seconds",
                                                   "How long reviews took.", labels)});
    // A series that starts at zero shows its first rise.
    requests(path, 200).add(0);
    outcomes(path, "failed").add(0);
  }

  [[nodiscard]] Counter requests(const std::string& path, int status) const {
    return metrics_.counter("controller_runtime_webhook_requests_total",
                            "Requests to webhooks, by HTTP status.",
                            {{"webhook", path}, {"code", std::to_string(status)}});
  }

  [[nodiscard]] Counter outcomes(const std::string& path, std::string_view outcome) const {
    return metrics_.counter("kubeloop_webhook_reviews_total", "Reviews, by how they ended.",
                            {{"webhook", path}, {"outcome", std::string(outcome)}});
  }

  [[nodiscard]] Task<TextReply> reply_in_span(const Route& route,
                                              const HttpRequest& request) const {
    const std::string name = "webhook " + route.path;
    const auto span = std::make_shared<OpenSpan>(tracer_, tools_.reader.loop(),
                                                 SpanStart{.name = name, .kind = SpanKind::server},
                                                 request.headers);
    span->set("http.route", route.path);
    return in_span(span, note_review_status(*span, reply_to(route, request, span.get())));
  }

  /// `span` is null while tracing is off, here and below.
  Task<TextReply> reply_to(const Route& route, const HttpRequest& request, OpenSpan* span) const {
    if (auto problem = review_envelope_problem(request, route.hook != nullptr)) co_return *problem;
    try {
      if (route.hook != nullptr) co_return co_await admit(route, request.body, span);
      co_return co_await convert(route, request.body, span);
    } catch (const DecodeError& error) {
      co_return TextReply{400, error.what()};
    }
  }

  Task<TextReply> admit(const Route& route, std::string_view body, OpenSpan* span) const {
    ReviewDocument review(body);
    const Json& whole = review.json();
    const ReviewHead head =
        checked_head({lookup::text(whole, "apiVersion"), lookup::text(whole, "kind"),
                      lookup::text(whole, "request", "uid")},
                     "admission.k8s.io/v1", "AdmissionReview");
    if (span != nullptr) describe_admission(*span, whole.at("request"));
    const ReviewTools tools = tools_for(route, head, span);
    co_return reply_with(route, head, span, co_await review_admission(*route.hook, review, tools));
  }

  Task<TextReply> convert(const Route& route, std::string_view body, OpenSpan* span) const {
    const auto review = ConversionBody::parse(body);
    const ReviewHead head =
        checked_head({lookup::text(review.api_version), lookup::text(review.kind),
                      lookup::text(review.request.uid)},
                     "apiextensions.k8s.io/v1", "ConversionReview");
    const ReviewTools tools = tools_for(route, head, span);
    co_return reply_with(route, head, span,
                         co_await review_conversion(webhooks_, review.request, tools));
  }

  [[nodiscard]] ReviewTools tools_for(const Route& route, const ReviewHead& head,
                                      const OpenSpan* span) const {
    ReviewTools tools = tools_;
    tools.log = tools_.log.with({{"webhook", route.path}, {"request", head.uid}});
    if (span != nullptr) tools.log = span->named_in(tools.log);
    return tools;
  }

  [[nodiscard]] TextReply reply_with(const Route& route, const ReviewHead& head, OpenSpan* span,
                                     ReviewAnswer answer) const {
    outcomes(route.path, answer.outcome).add();
    if (span != nullptr) {
      span->set("kubeloop.request", std::string(head.uid));
      span->set("kubeloop.outcome", std::string(answer.outcome));
      if (answer.outcome == "failed") span->fail("failed");
    }
    if (!answer.error.empty()) return {500, std::move(answer.error)};
    answer.response["uid"] = head.uid;
    Json reply = JsonObject{{"apiVersion", head.api_version}, {"kind", head.kind}};
    reply.as_object()["response"] = std::move(answer.response);
    std::string text = write_json(reply);
    if (answer.converted_objects.empty()) return {200, std::move(text)};
    // The response is the last member, so the text ends with its brace and the reply's.
    text.replace(text.size() - 2, 2, R"(,"convertedObjects":)");
    return {200, std::move(text) + std::move(answer.converted_objects) + "}}"};
  }

  WebhookSet webhooks_;
  Metrics metrics_;
  std::shared_ptr<Tracer> tracer_;
  ReviewTools tools_;
  std::map<std::string, Route, std::less<>> routes_;
};

}  // namespace

std::shared_ptr<RoundTripper> serve_webhooks(WebhookSet webhooks,
                                             const WebhookServiceOptions& options) {
  return std::make_shared<WebhookService>(std::move(webhooks), options);
}

}  // namespace kubeloop::detail
