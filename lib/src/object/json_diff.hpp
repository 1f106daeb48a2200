#pragma once

#include <kubeloop/object/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop::detail {

/// As `==`, but an integer equals a double of exactly its value.
bool same_json(const Json& left, const Json& right);

/// Where two values differ, as in `spec.containers[0].image`: the deepest places that both have,
/// and the topmost that only one has. The whole is ".".
std::vector<std::string> changed_paths(const Json& before, const Json& after);

/// `path.key`, or `path["key"]` for a key that is not a plain word.
std::string member_path(std::string_view path, std::string_view key);

}  // namespace kubeloop::detail
