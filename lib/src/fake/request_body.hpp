#pragma once

#include <cstddef>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/object/json.hpp>
#include <string>
#include <vector>

namespace kubeloop::fake::detail {

inline constexpr std::size_t max_request_bytes = std::size_t{3} << 20U;

struct RequestBody {
  Json value{};
  /// What strict decoding says about keys that came twice, as in `duplicate field "data.a"`.
  std::vector<std::string> repeats{};

  /// These throw DecodeError.
  static RequestBody from_json(std::string_view text);
  static RequestBody from_yaml(std::string_view text);
  /// As its Content-Type says. Throws Refusal (415) too.
  static RequestBody from(const HttpRequest& request);
};

/// A request's media type, without parameters. It is JSON if the request does not say.
std::string media_type_of(const HttpRequest& request);

}  // namespace kubeloop::fake::detail
