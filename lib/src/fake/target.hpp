#pragma once

#include <cstdint>
#include <kubeloop/fake/request_info.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kubeloop::fake::detail {

/// A request's query, decoded. Like a server, it skips a pair with a broken escape.
class Query {
 public:
  explicit Query(std::string_view text);

  [[nodiscard]] std::vector<std::string> all(std::string_view name) const;
  /// The first value, or null.
  [[nodiscard]] const std::string* find(std::string_view name) const;
  /// The first value, or "".
  [[nodiscard]] std::string_view text(std::string_view name) const;
  /// Any value but "0" and "false" is true.
  [[nodiscard]] std::optional<bool> flag(std::string_view name) const;
  /// Throws Refusal (400) if it is no integer.
  [[nodiscard]] std::optional<std::int64_t> number(std::string_view name) const;

 private:
  std::vector<std::pair<std::string, std::string>> pairs_;
};

/// What a request's method, path and query ask for.
struct Target {
  explicit Target(const HttpRequest& request);

  Query query;
  /// The decoded path, split at its slashes.
  std::vector<std::string> segments;
  RequestInfo info;
  /// The name in the path itself, which `info.name` need not be.
  std::string name;
  /// The path has the form /namespaces/NAME/RESOURCE.
  bool in_namespace = false;
  /// The path goes on after its subresource.
  bool has_tail = false;
  /// The path has no broken escape.
  bool well_formed = true;
};

/// The whole of `text` as a decimal integer.
std::optional<std::int64_t> parse_whole_number(std::string_view text);

/// The pieces between separators, each without the blanks around it.
std::vector<std::string_view> split_and_trim(std::string_view text, char separator);

}  // namespace kubeloop::fake::detail
