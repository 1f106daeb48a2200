#pragma once

#include <kubeloop/base/duration.hpp>
#include <kubeloop/base/error.hpp>
#include <kubeloop/object/meta.hpp>
#include <memory>
#include <optional>
#include <string_view>

namespace kubeloop {

namespace detail {
class SentValues;
}

/// The server refused a request. The tests go by the Status' reason, and by its code where the
/// reason is not one of Kubernetes' own.
///
/// `what()` has the fields, the reasons and the server's explanations but none of the object's
/// values, so it is fit for logs, conditions and Events.
class ApiError : public Error {
 public:
  /// `attempt` says what was tried, as in `get pods "web/a"`.
  ApiError(Status status, std::string_view attempt);
  /// For the library's own use.
  ApiError(Status status, std::string_view attempt, const detail::SentValues& sent);

  /// The server's own words. They may repeat anything in the object, a Secret's data too.
  [[nodiscard]] const Status& status() const { return *status_; }
  /// The HTTP status, such as 404.
  [[nodiscard]] int code() const { return status_->code; }
  /// How long the server asked the client to wait.
  [[nodiscard]] std::optional<Duration> retry_after() const;
  /// Whether the Status lists a cause with that reason, such as "NamespaceTerminating".
  [[nodiscard]] bool has_cause(std::string_view reason) const;

  /// The server could not make sense of the request (400).
  [[nodiscard]] bool is_bad_request() const { return is("BadRequest", 400); }
  /// The server does not accept the credentials (401).
  [[nodiscard]] bool is_unauthorized() const { return is("Unauthorized", 401); }
  /// The request is not allowed, by RBAC, a quota or an admission check (403).
  [[nodiscard]] bool is_forbidden() const { return is("Forbidden", 403); }
  /// There is no such object, or the server has no such resource (404).
  [[nodiscard]] bool is_not_found() const { return is("NotFound", 404); }
  /// A create met an object of that name. This is no `is_conflict`, though both are 409.
  [[nodiscard]] bool is_already_exists() const { return status_->reason == "AlreadyExists"; }
  /// The object changed since it was read, a precondition failed, or an apply met another manager.
  [[nodiscard]] bool is_conflict() const { return is("Conflict", 409); }
  /// A resourceVersion or continue token is too old.
  [[nodiscard]] bool is_expired() const { return is("Expired", 410) || is("Gone", 410); }
  /// The object breaks a rule of its kind (422). The causes in `status` name the fields.
  [[nodiscard]] bool is_invalid() const { return is("Invalid", 422); }
  /// The server is overloaded, or a disruption budget refuses an eviction (429).
  [[nodiscard]] bool is_too_many_requests() const { return code() == 429; }
  /// The server itself failed (500 and above). A write may still have happened.
  [[nodiscard]] bool is_server_error() const { return code() >= 500; }

 private:
  [[nodiscard]] bool is(std::string_view reason, int usual_code) const;

  std::shared_ptr<const Status> status_;
};

}  // namespace kubeloop
