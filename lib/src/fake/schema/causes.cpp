#include "fake/schema/causes.hpp"

#include <fmt/core.h>

#include <set>

namespace kubeloop::fake::detail {
namespace {

Cause cause_of(const char* reason, std::string field, std::string message,
               std::string_view detail = {}) {
  if (!detail.empty()) message.append(": ").append(detail);
  return {.reason = reason, .message = std::move(message), .field = std::move(field)};
}

}  // namespace

Cause Cause::invalid(std::string field, const Json& value, std::string_view detail) {
  return cause_of("FieldValueInvalid", std::move(field), "Invalid value: " + write_json(value),
                  detail);
}

Cause Cause::wrong_type(std::string field, const Json& value, std::string_view detail) {
  return cause_of("FieldValueTypeInvalid", std::move(field), "Invalid value: " + write_json(value),
                  detail);
}

Cause Cause::required(std::string field, std::string_view detail) {
  return cause_of("FieldValueRequired", std::move(field), "Required value", detail);
}

Cause Cause::forbidden(std::string field, std::string_view detail) {
  return cause_of("FieldValueForbidden", std::move(field), "Forbidden", detail);
}

Cause Cause::duplicate(std::string field, const Json& value) {
  return cause_of("FieldValueDuplicate", std::move(field), "Duplicate value", write_json(value));
}

Cause Cause::not_found(std::string field, const Json& value) {
  return cause_of("FieldValueNotFound", std::move(field), "Not found", write_json(value));
}

Cause Cause::unsupported(std::string field, const Json& value, const JsonArray& supported) {
  std::string list;
  for (const Json& choice : supported) {
    list += list.empty() ? "supported values: " : ", ";
    list += write_json(choice.is_string() ? choice : Json(write_json(choice)));
  }
  return cause_of("FieldValueNotSupported", std::move(field),
                  "Unsupported value: " + write_json(value), list);
}

Cause Cause::too_long(std::string field, std::size_t most_bytes) {
  return cause_of(
      "FieldValueTooLong", std::move(field), "Too long",
      fmt::format("may not be more than {} byte{}", most_bytes, most_bytes == 1 ? "" : "s"));
}

Cause Cause::too_many(std::string field, std::size_t count, std::size_t most) {
  return cause_of("FieldValueTooMany", std::move(field), fmt::format("Too many: {}", count),
                  fmt::format("must have at most {} item{}", most, most == 1 ? "" : "s"));
}

std::string summarize(const Causes& causes) {
  std::set<std::string> seen;
  std::string summary;
  for (const Cause& cause : causes) {
    const auto [line, is_new] = seen.insert(cause.field + ": " + cause.message);
    if (is_new) summary.append(summary.empty() ? "" : ", ").append(*line);
  }
  return seen.size() > 1 ? '[' + summary + ']' : summary;
}

}  // namespace kubeloop::fake::detail
