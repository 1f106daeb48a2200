#pragma once

#include <kubeloop/object/meta.hpp>
#include <string>
#include <vector>

namespace kubeloop {

/// What is wrong with an object, field by field. A field is written as in JSON:
/// "spec.containers[0].image". Whoever sent the request reads the messages.
class FieldErrors {
 public:
  FieldErrors& required(std::string field, const std::string& message = {});
  FieldErrors& invalid(std::string field, const std::string& message);
  /// The value may be well formed, but is not allowed here or now.
  FieldErrors& forbidden(std::string field, const std::string& message);
  FieldErrors& duplicate(std::string field, const std::string& message = {});
  /// The value names something that does not exist.
  FieldErrors& not_found(std::string field, const std::string& message = {});

  [[nodiscard]] bool empty() const { return causes_.empty(); }
  [[nodiscard]] const std::vector<StatusCause>& causes() const { return causes_; }

 private:
  FieldErrors& add(std::string field, const char* reason, const char* summary,
                   const std::string& message);

  std::vector<StatusCause> causes_;
};

/// A validator's answer. It has no default, so that nothing is allowed by accident.
class [[nodiscard]] Verdict {
 public:
  static Verdict allow() { return FieldErrors(); }
  /// The sender gets 403 Forbidden, and this message.
  static Verdict deny(std::string message);
  /// Allows if there are none. Otherwise the sender gets 422 Invalid, and each of them.
  Verdict(FieldErrors errors)  // NOLINT(google-explicit-constructor)
      : errors_(std::move(errors)) {}

  [[nodiscard]] bool allowed() const { return denial_.empty() && errors_.empty(); }
  /// Empty unless it came from `deny`.
  [[nodiscard]] const std::string& denial() const { return denial_; }
  [[nodiscard]] const FieldErrors& errors() const { return errors_; }

 private:
  std::string denial_;
  FieldErrors errors_;
};

}  // namespace kubeloop
