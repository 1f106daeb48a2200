#pragma once

#include <kubeloop/object/json.hpp>
#include <string_view>

namespace kubeloop::fake::detail {

class WebhookCalls;

/// A custom object in another version, by the `spec.conversion.webhook` of its definition. It is
/// unchanged if that is out of reach. Throws AnswerPending, or Refusal (500).
Json convert_by_webhook(Json object, std::string_view api_version, const Json& webhook,
                        WebhookCalls& calls);

}  // namespace kubeloop::fake::detail
