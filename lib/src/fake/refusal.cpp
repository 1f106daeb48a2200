#include "fake/refusal.hpp"

#include <fmt/core.h>

#include "object/json_text.hpp"

namespace kubeloop::fake::detail {
namespace {

std::string with_group(std::string_view what, std::string_view group) {
  return group.empty() ? std::string(what) : fmt::format("{}.{}", what, group);
}

RefusalDetails details_about(std::string_view group, std::string_view what, std::string_view name) {
  return {.name = std::string(name), .group = std::string(group), .kind = std::string(what)};
}

Refusal refusal_about(const ApiResource& resource, std::string_view name, int code,
                      std::string reason, std::string_view ending, Causes causes = {}) {
  const std::string message =
      fmt::format("{} {} {}", resource.qualified_plural(), Refusal::quoted(name), ending);
  return Refusal({code, std::move(reason), message, std::move(causes)},
                 details_about(resource.group, resource.plural, name));
}

void put_unless_empty(JsonObject& object, std::string_view key, std::string_view text) {
  if (!text.empty()) object[key] = text;
}

}  // namespace

Refusal Refusal::bad_request(const std::string& message) {
  return Refusal({400, "BadRequest", message});
}

Refusal Refusal::no_such_path() {
  return Refusal({404, "NotFound", "the server could not find the requested resource"});
}

Refusal Refusal::method_not_allowed() {
  return Refusal(
      {405, "MethodNotAllowed", "the server does not allow this method on the requested resource"});
}

Refusal Refusal::not_acceptable(const std::string& message) {
  return Refusal({406, "NotAcceptable", message});
}

Refusal Refusal::unsupported_media_type(std::string_view accepted) {
  return Refusal({415, "UnsupportedMediaType",
                  fmt::format("the body of the request was in an unknown format - accepted media "
                              "types include: {}",
                              accepted)});
}

Refusal Refusal::not_found(const ApiResource& resource, std::string_view name) {
  return refusal_about(resource, name, 404, "NotFound", "not found");
}

Refusal Refusal::already_exists(const ApiResource& resource, std::string_view name, bool deleting) {
  const std::string message =
      fmt::format("{}{} {} already exists", deleting ? "object is being deleted: " : "",
                  resource.qualified_plural(), quoted(name));
  return Refusal({409, "AlreadyExists", message},
                 details_about(resource.group, resource.plural, name));
}

Refusal Refusal::conflict(std::string_view group, std::string_view what, std::string_view name,
                          std::string_view why) {
  const std::string message = fmt::format("Operation cannot be fulfilled on {} {}: {}",
                                          with_group(what, group), quoted(name), why);
  return Refusal({409, "Conflict", message}, details_about(group, what, name));
}

Refusal Refusal::forbidden(const ApiResource& resource, std::string_view name, std::string_view why,
                           Causes causes) {
  return refusal_about(resource, name, 403, "Forbidden", fmt::format("is forbidden: {}", why),
                       std::move(causes));
}

Refusal Refusal::invalid(std::string_view group, std::string_view kind, std::string_view name,
                         const Causes& causes) {
  const std::string message =
      fmt::format("{} {} is invalid: {}", with_group(kind, group), quoted(name), summarize(causes));
  return Refusal({422, "Invalid", message, causes}, details_about(group, kind, name));
}

Refusal Refusal::expired(const std::string& message, std::string continue_token) {
  return Refusal({410, "Expired", message}, {.continue_token = std::move(continue_token)});
}

Refusal Refusal::future_version(std::int64_t asked, std::int64_t current) {
  return Refusal(
      {504,
       "Timeout",
       fmt::format("Timeout: Too large resource version: {}, current: {}", asked, current),
       {{.reason = "ResourceVersionTooLarge", .message = "Too large resource version"}}},
      {.retry_after_seconds = 1});
}

Refusal Refusal::internal(const std::string& why) {
  return Refusal({500, "InternalError", "Internal error occurred: " + why, {{.message = why}}});
}

Refusal Refusal::unexpected(const std::string& message) { return Refusal({500, "", message}); }

std::string Refusal::quoted(std::string_view text) {
  std::string out;
  kubeloop::detail::append_json_string(out, text);
  return out;
}

Json Refusal::status() const {
  JsonObject details;
  put_unless_empty(details, "name", details_.name);
  put_unless_empty(details, "group", details_.group);
  put_unless_empty(details, "kind", details_.kind);
  JsonArray listed;
  for (const Cause& cause : causes()) {
    JsonObject& entry = listed.emplace_back(JsonObject()).get_object();
    put_unless_empty(entry, "reason", cause.reason);
    put_unless_empty(entry, "message", cause.message);
    put_unless_empty(entry, "field", cause.field);
  }
  if (!listed.empty()) details["causes"] = std::move(listed);
  if (details_.retry_after_seconds > 0) details["retryAfterSeconds"] = details_.retry_after_seconds;

  JsonObject failure = success_status();
  put_unless_empty(failure["metadata"].get_object(), "continue", details_.continue_token);
  failure["status"] = "Failure";
  failure["message"] = what();
  put_unless_empty(failure, "reason", reason());
  if (!details.empty()) failure["details"] = std::move(details);
  failure["code"] = code();
  return failure;
}

JsonObject success_status() {
  JsonObject status;
  status["kind"] = "Status";
  status["apiVersion"] = "v1";
  status["metadata"] = JsonObject();
  status["status"] = "Success";
  return status;
}

}  // namespace kubeloop::fake::detail
