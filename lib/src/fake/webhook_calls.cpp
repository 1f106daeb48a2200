#include "fake/webhook_calls.hpp"

#include <fmt/core.h>

#include <kubeloop/loop/timeout.hpp>

#include "base/base64.hpp"
#include "fake/object_view.hpp"
#include "fake/refusal.hpp"
#include "fake/uid.hpp"

namespace kubeloop::fake::detail {
namespace {

constexpr std::size_t most_calls_per_subject = 100;
constexpr std::size_t longest_webhook_reply = std::size_t{16} << 20U;

struct WebhookLocation {
  explicit WebhookLocation(const Json& config) {
    address.ca_pem = kubeloop::detail::decode_base64(lookup::text(config, "caBundle")).value_or("");
    if (const Json& service = lookup::at(config, "service"); !service.is_null()) {
      address.server = fmt::format(
          "https://{}.{}.svc:{}", lookup::text(service, "name"), lookup::text(service, "namespace"),
          lookup::has(service, "port") ? lookup::integer(service, "port") : 443);
      path = lookup::text(service, "path");
    } else {
      const std::string_view url = lookup::text(config, "url");
      address.server = url.substr(0, url.find('/', std::string_view("https://").size()));
      path = url.substr(address.server.size());
    }
    if (path.empty()) path = "/";
  }

  WebhookAddress address;
  std::string path;
};

Task<Json> post_review(RoundTripper& webhook, HttpRequest request) {
  const HttpResponse response = co_await webhook.round_trip(std::move(request));
  if (response.status < 200 || response.status > 206) {
    throw Error(fmt::format("the server responded with the status code {}", response.status));
  }
  co_return parse_json(co_await read_all(*response.body, longest_webhook_reply));
}

}  // namespace

const WebhookAnswer* WebhookCalls::ask(WebhookCall call) {
  auto& known = answers_[call.subject];
  std::string question = write_json(call.review);
  if (const auto found = known.find(question); found != known.end()) return &found->second;
  if (known.size() == most_calls_per_subject) {
    throw Refusal({504, "Timeout", "Timeout: the object changes during every call of a webhook"});
  }

  const WebhookLocation location(call.client_config);
  std::shared_ptr<RoundTripper> webhook =
      access_->connect ? access_->connect(location.address) : nullptr;
  if (!webhook) {
    access_->notices.not_modelled(fmt::format("{} that it is not connected to", call.feature),
                                  location.address.server);
    return nullptr;
  }
  WebhookAnswer& answer = known[std::move(question)];
  answer.uid = random_uid(access_->loop);
  lookup::make(call.review, "request")["uid"] = answer.uid;
  HttpRequest request{
      .method = HttpMethod::post,
      .target = fmt::format("{}?timeout={}s", location.path,
                            std::chrono::duration_cast<std::chrono::seconds>(call.timeout).count()),
      .body = write_json(call.review)};
  request.headers.set("Content-Type", "application/json");
  request.headers.set("Accept", "application/json");
  std::string url = location.address.server + request.target;
  pending_.push_back(
      {&answer, std::move(webhook), std::move(url), std::move(request), call.timeout});
  throw AnswerPending();
}

Task<> WebhookCalls::make_pending() {
  std::vector<Pending> calls = std::exchange(pending_, {});
  for (Pending& call : calls) {
    const auto fail = [&call](std::string_view why) {
      call.answer->failure = fmt::format("Post {}: {}", Refusal::quoted(call.url), why);
    };
    try {
      call.answer->review =
          co_await with_timeout(call.timeout, post_review(*call.webhook, std::move(call.request)));
    } catch (const TimeoutError&) {
      fail("context deadline exceeded");
    } catch (const Error& error) {
      fail(error.what());
    }
  }
}

}  // namespace kubeloop::fake::detail
