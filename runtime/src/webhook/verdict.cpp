#include <kubeloop/webhook/verdict.hpp>

namespace kubeloop {

FieldErrors& FieldErrors::add(std::string field, const char* reason, const char* summary,
                              const std::string& message) {
  causes_.push_back({.reason = reason,
                     .message = summary + (message.empty() ? "" : ": " + message),
                     .field = std::move(field)});
  return *this;
}

FieldErrors& FieldErrors::required(std::string field, const std::string& message) {
  return add(std::move(field), "FieldValueRequired", "Required value", message);
}

FieldErrors& FieldErrors::invalid(std::string field, const std::string& message) {
  return add(std::move(field), "FieldValueInvalid", "Invalid value", message);
}

FieldErrors& FieldErrors::forbidden(std::string field, const std::string& message) {
  return add(std::move(field), "FieldValueForbidden", "Forbidden", message);
}

FieldErrors& FieldErrors::duplicate(std::string field, const std::string& message) {
  return add(std::move(field), "FieldValueDuplicate", "Duplicate value", message);
}

FieldErrors& FieldErrors::not_found(std::string field, const std::string& message) {
  return add(std::move(field), "FieldValueNotFound", "Not found", message);
}

Verdict Verdict::deny(std::string message) {
  Verdict verdict = allow();
  verdict.denial_ = message.empty() ? "no reason was given" : std::move(message);
  return verdict;
}

}  // namespace kubeloop
