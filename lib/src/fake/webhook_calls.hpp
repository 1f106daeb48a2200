// The server's rules are plain functions, and a webhook takes time. So a rule that needs an answer
// which has not come yet throws AnswerPending before it stores anything. The caller awaits the
// answer and runs the rule again, on the state of that moment, as a real server does when an object
// changes during admission.
#pragma once

#include <exception>
#include <kubeloop/fake/api_server.hpp>
#include <map>
#include <vector>

#include "fake/notices.hpp"

namespace kubeloop::fake::detail {

class AnswerPending : public std::exception {};

/// A server's way to webhooks. A watch shares it, and may outlive the server.
struct WebhookAccess {
  Loop loop;
  WebhookConnector connect;
  Notices notices;
};

struct WebhookCall {
  /// Says who is asked about what. The same subject with the same review is asked only once.
  std::string subject{};
  /// For the notice if it is out of reach, as in "admission webhooks".
  std::string_view feature{};
  const Json& client_config;
  Duration timeout{};
  /// Without `request.uid`.
  Json review{};
};

struct WebhookAnswer {
  /// The `request.uid` that was sent.
  std::string uid{};
  Json review{};
  /// Why there is no review, or "".
  std::string failure{};
};

/// The calls that one request, or one watch event, has needed.
class WebhookCalls {
 public:
  explicit WebhookCalls(std::shared_ptr<WebhookAccess> access) : access_(std::move(access)) {}

  /// Null if the webhook is out of this server's reach. Throws AnswerPending; or Refusal (504) if
  /// the subject has changed under too many calls.
  const WebhookAnswer* ask(WebhookCall call);
  /// Makes the calls for which `ask` has thrown AnswerPending.
  Task<> make_pending();
  /// With the same reach, and no answers yet.
  [[nodiscard]] WebhookCalls fresh() const { return WebhookCalls(access_); }

 private:
  struct Pending {
    WebhookAnswer* answer;
    std::shared_ptr<RoundTripper> webhook;
    std::string url;
    HttpRequest request;
    Duration timeout;
  };

  std::shared_ptr<WebhookAccess> access_;
  /// By subject, and then by review.
  std::map<std::string, std::map<std::string, WebhookAnswer>> answers_;
  std::vector<Pending> pending_;
};

}  // namespace kubeloop::fake::detail
