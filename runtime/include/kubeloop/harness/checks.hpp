// What a scenario tells the checks that `explore` makes by itself.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <kubeloop/object/codec.hpp>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace kubeloop::fake {

/// Narrows an allowance. What is empty matches anything, and so does a `*`.
struct Only {
  /// "web", "backup-*", or with its namespace "shop/web".
  std::string name{};
  /// As a failure prints it, such as "status.failovers". All that is below it is included.
  std::string field{};
};

namespace detail {

struct Allowance {
  enum class What : std::uint8_t { difference, extra, leftover };

  What what{};
  /// A kind, or the name of a stand-in.
  std::string kind{};
  Only only{};
};

struct ComparedState {
  std::string name{};
  std::function<Json()> read{};
};

template <class T>
Json state_json(const T& value);

template <class T>
std::string state_key(const T& key) {
  const Json json = state_json(key);
  return json.is_string() ? std::string(json.get_string()) : write_json(json);
}

/// As `to_json`, for the further types that a stand-in is likely to be made of.
template <class T>
Json state_json(const T& value) {
  if constexpr (std::convertible_to<const T&, std::string_view>) {
    return Json(boost::json::string(std::string_view(value)));
  } else if constexpr (std::is_arithmetic_v<T> || std::same_as<T, JsonObject>) {
    return Json(value);
  } else if constexpr (requires { std::string(value.to_string()); }) {
    return state_json(value.to_string());
  } else if constexpr (requires { typename T::mapped_type; }) {
    JsonObject entries;
    for (const auto& [key, item] : value) entries[state_key(key)] = state_json(item);
    return entries;
  } else if constexpr (requires { typename T::key_type; }) {
    JsonObject members;
    for (const auto& key : value) members[state_key(key)] = true;
    return members;
  } else if constexpr (std::ranges::range<T>) {
    JsonArray items;
    for (const auto& item : value) items.push_back(state_json(item));
    return items;
  } else if constexpr (requires { value.has_value(); }) {
    return value.has_value() ? state_json(*value) : Json();
  } else if constexpr (requires { typename std::tuple_size<T>::type; }) {
    JsonArray parts;
    std::apply([&](const auto&... part) { (parts.push_back(state_json(part)), ...); }, value);
    return parts;
  } else {
    return to_json(value);
  }
}

}  // namespace detail

/// `explore` compares each run with runs that have no faults, wherever the scenario has settled. It
/// also checks that a resync and a restart then change nothing, and that the deletion of the owners
/// ends and leaves nothing behind. These calls add to what it sees, and say what is legitimate. In
/// a plain test they do nothing.
class Checks {
 public:
  /// Adds the state of a stand-in, such as a fake cloud. `read` returns text, a number, a struct
  /// with KUBELOOP_FIELDS, or a standard container of these. It is called only from within the
  /// scenario's own calls.
  template <std::invocable Read>
  void compare(std::string name, Read read) {
    add_state({std::move(name), [read = std::move(read)] { return detail::state_json(read()); }});
  }

  /// The field may differ from the clean run's, and may change at rest. With no field, the whole
  /// object may, and it may also be missing or be one too many.
  template <Resource T>
  void allow_difference(Only only = {}) {
    allow_difference(resource_of<T>().kind, std::move(only));
  }
  /// Such objects may be created and deleted more often than in the clean run.
  template <Resource T>
  void allow_extra(Only only = {}) {
    allow_extra(resource_of<T>().kind, std::move(only));
  }
  /// Such objects may still be there after the owners were deleted. An owner may refuse to go.
  template <Resource T>
  void allow_leftover(Only only = {}) {
    allow_leftover(resource_of<T>().kind, std::move(only));
  }

  /// `allow_difference`, `allow_extra` and `allow_leftover` also take the name of a stand-in, or of
  /// a kind that has no C++ type.
  void allow_difference(std::string kind, Only only = {});
  void allow_extra(std::string kind, Only only = {});
  void allow_leftover(std::string kind, Only only = {});

  // For the library's own use.

  [[nodiscard]] const std::vector<detail::Allowance>& detail_allowances() const {
    return allowances_;
  }
  [[nodiscard]] const std::vector<detail::ComparedState>& detail_states() const { return states_; }

 private:
  void add_state(detail::ComparedState state);
  void allow(detail::Allowance allowance);

  std::vector<detail::Allowance> allowances_;
  std::vector<detail::ComparedState> states_;
};

}  // namespace kubeloop::fake
