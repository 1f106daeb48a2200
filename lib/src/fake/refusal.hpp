#pragma once

#include <cstdint>
#include <kubeloop/object/api_resource.hpp>
#include <string>
#include <string_view>

#include "fake/schema/causes.hpp"

namespace kubeloop::fake::detail {

/// What a Status says about the object, besides its causes.
struct RefusalDetails {
  std::string name{};
  std::string group{};
  std::string kind{};
  int retry_after_seconds = 0;
  /// For a list whose token has expired: one that goes on from the newest state.
  std::string continue_token{};
};

/// A Rejection with the details of its Status, in a real server's words.
class Refusal : public Rejection {
 public:
  explicit Refusal(const Rejection& rejection, RefusalDetails details = {})
      : Rejection(rejection), details_(std::move(details)) {}

  static Refusal bad_request(const std::string& message);
  static Refusal no_such_path();
  static Refusal method_not_allowed();
  static Refusal not_acceptable(const std::string& message);
  static Refusal unsupported_media_type(std::string_view accepted);
  static Refusal not_found(const ApiResource& resource, std::string_view name);
  static Refusal already_exists(const ApiResource& resource, std::string_view name, bool deleting);
  /// `what` is the plural, or in a few errors the kind.
  static Refusal conflict(std::string_view group, std::string_view what, std::string_view name,
                          std::string_view why);
  static Refusal forbidden(const ApiResource& resource, std::string_view name, std::string_view why,
                           Causes causes = {});
  static Refusal invalid(std::string_view group, std::string_view kind, std::string_view name,
                         const Causes& causes);
  static Refusal expired(const std::string& message, std::string continue_token = {});
  static Refusal future_version(std::int64_t asked, std::int64_t current);
  static Refusal internal(const std::string& why);
  /// A 500 with no reason, as a server gives for an error that it did not expect.
  static Refusal unexpected(const std::string& message);

  /// `text` in double quotes, escaped.
  static std::string quoted(std::string_view text);

  [[nodiscard]] const RefusalDetails& details() const { return details_; }
  [[nodiscard]] Json status() const;

 private:
  RefusalDetails details_;
};

/// The Status of a request that worked and has no object to show.
JsonObject success_status();

}  // namespace kubeloop::fake::detail
