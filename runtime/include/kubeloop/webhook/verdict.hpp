#pragma once

#include <kubeloop/object/meta.hpp>
#include <string>
#include <vector>

namespace kubeloop {

/// What is wrong with an object, field by field. A field is written as in JSON:
/// "spec.containers[0].image". Whoever sent the request reads the messages.
class FieldErrors {
 public:
  /// The field is missing.
  FieldErrors& required(std::string field, const std::string& message = {});
  /// The value is wrong in itself. `message` says what would be right.
  FieldErrors& invalid(std::string field, const std::string& message);
  /// The value may be well formed, but is not allowed here or now.
  FieldErrors& forbidden(std::string field, const std::string& message);
  /// The value repeats another that it must differ from.
  FieldErrors& duplicate(std::string field, const std::string& message = {});
  /// The value names something that does not exist.
  FieldErrors& not_found(std::string field, const std::string& message = {});

  /// Whether nothing is wrong, so that as a Verdict it allows.
  [[nodiscard]] bool empty() const { return causes_.empty(); }
  /// The errors in the order in which they were added, as a Status carries them.
  [[nodiscard]] const std::vector<StatusCause>& causes() const { return causes_; }

 private:
  FieldErrors& add(std::string field, const char* reason, const char* summary,
                   const std::string& message);

  std::vector<StatusCause> causes_;
};

/// A validator's answer. It has no default, so that nothing is allowed by accident.
class [[nodiscard]] Verdict {
 public:
  /// Lets the change through, as far as this validator is concerned.
  static Verdict allow() { return FieldErrors(); }
  /// The sender gets 403 Forbidden, and this message.
  static Verdict deny(std::string message);
  /// Allows if there are none. Otherwise the sender gets 422 Invalid, and each of them.
  Verdict(FieldErrors errors)  // NOLINT(google-explicit-constructor)
      : errors_(std::move(errors)) {}

  /// False after `deny`, and with any field error.
  [[nodiscard]] bool allowed() const { return denial_.empty() && errors_.empty(); }
  /// Empty unless it came from `deny`.
  [[nodiscard]] const std::string& denial() const { return denial_; }
  /// Empty unless it was made from FieldErrors that hold some.
  [[nodiscard]] const FieldErrors& errors() const { return errors_; }

 private:
  std::string denial_;
  FieldErrors errors_;
};

}  // namespace kubeloop
