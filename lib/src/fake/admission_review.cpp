#include "fake/admission_review.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/base64.hpp"
#include "object/lookup.hpp"

namespace kubeloop::fake::detail {
namespace {

/// Why it is not a well-formed answer, or "".
std::string admission_problem(const WebhookAnswer& answer, bool mutating) {
  const Json& response = lookup::at(answer.review, "response");
  if (response.is_null()) return "webhook response was absent";
  if (lookup::text(response, "uid") != answer.uid) {
    return fmt::format("expected response.uid={}, got {}", Refusal::quoted(answer.uid),
                       Refusal::quoted(lookup::text(response, "uid")));
  }
  const std::string_view version = lookup::text(answer.review, "apiVersion");
  const std::string_view kind = lookup::text(answer.review, "kind");
  if (version != admission_review_version || kind != "AdmissionReview") {
    return fmt::format("expected webhook response of {}, Kind=AdmissionReview, got {}, Kind={}",
                       admission_review_version, version, kind);
  }
  const bool has_patch = !lookup::text(response, "patch").empty();
  const bool has_type = lookup::has(response, "patchType");
  if (!mutating && (has_patch || has_type)) {
    return fmt::format("validating webhook may not return response.{}",
                       has_patch ? "patch" : "patchType");
  }
  if (has_patch == has_type) return "";
  return has_patch ? "webhook returned response.patch but not response.patchType"
                   : "webhook returned response.patchType but not response.patch";
}

Refusal denial_by(std::string_view webhook_name, const Json& status) {
  const auto text = [](const Json& json, std::string_view key) {
    return std::string(lookup::text(json, key));
  };
  std::string why = text(status, "message");
  if (why.empty()) why = text(status, "reason");
  const std::string message =
      fmt::format("admission webhook {} denied the request{}", Refusal::quoted(webhook_name),
                  why.empty() ? " without explanation" : ": " + why);
  const Json& details = lookup::at(status, "details");
  Causes causes;
  for (const Json& cause : lookup::items(details, "causes")) {
    causes.push_back({text(cause, "reason"), text(cause, "message"), text(cause, "field")});
  }
  const auto code = std::clamp<std::int64_t>(lookup::integer(status, "code"), 400, 999);
  const auto retry =
      std::clamp<std::int64_t>(lookup::integer(details, "retryAfterSeconds"), 0, INT32_MAX);
  return Refusal({static_cast<int>(code), text(status, "reason"), message, std::move(causes)},
                 {.name = text(details, "name"),
                  .group = text(details, "group"),
                  .kind = text(details, "kind"),
                  .retry_after_seconds = static_cast<int>(retry)});
}

std::optional<JsonArray> decode_admission_patch(std::string_view base64) {
  try {
    Json patch = parse_json(kubeloop::detail::decode_base64(base64).value_or(""));
    if (patch.is_null()) return JsonArray();
    if (patch.is_array()) return std::move(patch.get_array());
    return std::nullopt;
  } catch (const DecodeError&) {
    return std::nullopt;
  }
}

}  // namespace

AdmissionVerdict read_verdict(const WebhookAnswer& answer, std::string_view webhook_name,
                              bool mutating) {
  if (!answer.failure.empty()) return {.failure = "failed to call webhook: " + answer.failure};
  if (const std::string problem = admission_problem(answer, mutating); !problem.empty()) {
    return {.failure = "received invalid webhook response: " + problem};
  }
  const Json& response = lookup::at(answer.review, "response");
  AdmissionVerdict verdict;
  for (const Json& warning : lookup::items(response, "warnings")) {
    verdict.warnings.emplace_back(lookup::text(warning));
  }
  if (!lookup::flag(response, "allowed")) {
    verdict.denial = denial_by(webhook_name, lookup::at(response, "status"));
  } else if (const auto encoded = lookup::text(response, "patch"); !encoded.empty()) {
    if (const auto type = lookup::text(response, "patchType"); type != "JSONPatch") {
      verdict.failure = "unsupported patch type " + Refusal::quoted(type);
    } else if (auto patch = decode_admission_patch(encoded)) {
      verdict.patch = std::move(*patch);
    } else {
      verdict.failure = "received undecodable patch in webhook response";
    }
  }
  return verdict;
}

}  // namespace kubeloop::fake::detail
