#include "fake/conversion.hpp"

#include <fmt/core.h>

#include "fake/object_view.hpp"
#include "fake/refusal.hpp"
#include "fake/webhook_calls.hpp"

namespace kubeloop::fake::detail {
namespace {

/// Why the answer is no conversion of `object`, or "".
std::string conversion_problem(const WebhookAnswer& answer, const Json& object,
                               std::string_view api_version) {
  if (!answer.failure.empty()) return "failed: " + answer.failure;
  const Json& response = lookup::at(answer.review, "response");
  if (response.is_null()) return "failed: no response provided";
  if (lookup::text(response, "uid") != answer.uid) {
    return fmt::format("failed: expected response.uid={}, got {}", Refusal::quoted(answer.uid),
                       Refusal::quoted(lookup::text(response, "uid")));
  }
  if (const auto status = lookup::text(response, "result", "status"); status != "Success") {
    const std::string_view message = lookup::text(response, "result", "message");
    return message.empty()
               ? fmt::format("failed: response.result.status was '{}', not 'Success'", status)
               : fmt::format("failed: {}", message);
  }
  const JsonArray& objects = lookup::items(response, "convertedObjects");
  if (objects.size() != 1) return fmt::format("returned {} objects, expected 1", objects.size());

  const Json& converted = objects.front();
  if (const auto stated = lookup::text(converted, "apiVersion"); stated != api_version) {
    return fmt::format(
        "returned invalid object at index 0: invalid groupVersion (expected {}, received {})",
        api_version, stated);
  }
  if (lookup::at(converted, "kind") != lookup::at(object, "kind")) {
    return fmt::format(
        "returned invalid object at index 0: invalid kind (expected {}, received {})",
        lookup::text(object, "kind"), lookup::text(converted, "kind"));
  }
  for (const std::string_view field : {"name", "namespace", "uid"}) {
    const std::string_view before = lookup::text(object, "metadata", field);
    const std::string_view after = lookup::text(converted, "metadata", field);
    if (before == after) continue;
    return fmt::format("returned invalid object at index 0: must have the same {}: {} != {}",
                       field == "uid" ? "UID" : field, before, after);
  }
  return "";
}

}  // namespace

Json convert_by_webhook(Json object, std::string_view api_version, const Json& webhook,
                        WebhookCalls& calls) {
  JsonObject request{{"desiredAPIVersion", api_version}};
  request["objects"].emplace_array().push_back(object);
  const WebhookAnswer* answer =
      calls.ask({.subject = fmt::format("convert {}", MetadataView(object).key().to_string()),
                 .feature = "conversion webhooks",
                 .client_config = lookup::at(webhook, "clientConfig"),
                 .timeout = std::chrono::seconds(30),
                 .review = JsonObject{{"kind", "ConversionReview"},
                                      {"apiVersion", "apiextensions.k8s.io/v1"},
                                      {"request", std::move(request)}}});
  if (answer == nullptr) return object;
  if (const std::string problem = conversion_problem(*answer, object, api_version);
      !problem.empty()) {
    throw Refusal::unexpected(fmt::format("conversion webhook for {}, Kind={} {}",
                                          lookup::text(object, "apiVersion"),
                                          lookup::text(object, "kind"), problem));
  }
  // Of the metadata, a conversion may change only these.
  Json converted = lookup::items(answer->review, "response", "convertedObjects").front();
  JsonObject& metadata = lookup::make(object, "metadata");
  for (const char* field : {"labels", "annotations"}) {
    lookup::copy_member(lookup::at(converted, "metadata"), metadata, field);
  }
  lookup::make(converted)["metadata"] = std::move(metadata);
  return converted;
}

}  // namespace kubeloop::fake::detail
