// Why a server refuses an object, in its own words.
#pragma once

#include <initializer_list>
#include <kubeloop/object/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop::fake::detail {

/// One entry of a Status's `details.causes`.
struct Cause {
  /// "FieldValueInvalid".
  std::string reason{};
  /// "Invalid value: -1: must be greater than or equal to 0".
  std::string message{};
  /// "spec.replicas".
  std::string field{};

  static Cause invalid(std::string field, const Json& value, std::string_view detail);
  static Cause wrong_type(std::string field, const Json& value, std::string_view detail);
  static Cause required(std::string field, std::string_view detail = {});
  static Cause forbidden(std::string field, std::string_view detail);
  static Cause duplicate(std::string field, const Json& value);
  static Cause not_found(std::string field, const Json& value);
  static Cause unsupported(std::string field, const Json& value, const JsonArray& supported);
  static Cause too_long(std::string field, std::size_t most_bytes);
  static Cause too_many(std::string field, std::size_t count, std::size_t most);

  bool operator==(const Cause&) const = default;
};

using Causes = std::vector<Cause>;

/// What follows "is invalid: " in a Status: "a: why" for one cause, "[a: why, b: why]" for more.
std::string summarize(const Causes& causes);

/// A request that must be answered with a Status of this code, reason, message and causes.
class Rejection : public Error {
 public:
  Rejection(int code, std::string reason, const std::string& message, Causes causes = {})
      : Error(message), code_(code), reason_(std::move(reason)), causes_(std::move(causes)) {}

  [[nodiscard]] int code() const { return code_; }
  /// Empty for some errors of code 500.
  [[nodiscard]] const std::string& reason() const { return reason_; }
  [[nodiscard]] const Causes& causes() const { return causes_; }

 private:
  int code_;
  std::string reason_;
  Causes causes_;
};

}  // namespace kubeloop::fake::detail
