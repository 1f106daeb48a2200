#include "object/json_diff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/ascii.hpp"
#include "base/quote.hpp"

namespace kubeloop::detail {
namespace {

bool double_is_integer(double number, const Json& integer) {
  if (number != std::trunc(number) || number < -0x1p63 || number >= 0x1p64) return false;
  return integer == (number < 0 ? Json(static_cast<std::int64_t>(number))
                                : Json(static_cast<std::uint64_t>(number)));
}

void collect_changed_paths(const Json* before, const Json* after, const std::string& path,
                           std::vector<std::string>& paths) {
  const bool both = before != nullptr && after != nullptr;
  if (both && before->is_object() && after->is_object()) {
    for (const auto& member : before->get_object()) {
      collect_changed_paths(&member.value(), after->get_object().if_contains(member.key()),
                            member_path(path, member.key()), paths);
    }
    for (const auto& member : after->get_object()) {
      if (before->get_object().contains(member.key())) continue;
      paths.push_back(member_path(path, member.key()));
    }
  } else if (both && before->is_array() && after->is_array()) {
    const auto size = std::max(before->get_array().size(), after->get_array().size());
    for (std::size_t i = 0; i < size; ++i) {
      collect_changed_paths(before->get_array().if_contains(i), after->get_array().if_contains(i),
                            fmt::format("{}[{}]", path, i), paths);
    }
  } else if (!both || !same_json(*before, *after)) {
    paths.push_back(path.empty() ? "." : path);
  }
}

}  // namespace

bool same_json(const Json& left, const Json& right) {
  if (left.is_object() && right.is_object()) {
    const auto& others = right.get_object();
    return left.get_object().size() == others.size() &&
           std::ranges::all_of(left.get_object(), [&](const auto& member) {
             const Json* other = others.if_contains(member.key());
             return other != nullptr && same_json(member.value(), *other);
           });
  }
  if (left.is_array() && right.is_array()) {
    return std::ranges::equal(left.get_array(), right.get_array(), same_json);
  }
  if (left.is_double() == right.is_double()) return left == right;
  return left.is_double() ? double_is_integer(left.get_double(), right)
                          : double_is_integer(right.get_double(), left);
}

std::vector<std::string> changed_paths(const Json& before, const Json& after) {
  std::vector<std::string> paths;
  collect_changed_paths(&before, &after, "", paths);
  return paths;
}

std::string member_path(std::string_view path, std::string_view key) {
  const bool plain = !key.empty() && std::ranges::all_of(key, [](char c) {
    return (to_lower(c) >= 'a' && to_lower(c) <= 'z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '-';
  });
  if (!plain) return fmt::format("{}[{}]", path, quote(key));
  return fmt::format("{}{}{}", path, path.empty() ? "" : ".", key);
}

}  // namespace kubeloop::detail
