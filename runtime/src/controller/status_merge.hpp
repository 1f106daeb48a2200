#pragma once

#include <cstdint>
#include <kubeloop/object/json.hpp>

namespace kubeloop::detail {

/// What to do with a list that both have changed, and whose items have no "name" or "type".
/// With `take_ours`, a member that ours lacks also goes whole.
enum class UnnamedItems : std::uint8_t { match_by_value, take_ours };

/// `theirs` with the changes that lead from `base` to `ours`. Where both changed one value, ours
/// wins. List items are matched by their "name" or their "type".
Json merge_changes(const Json& base, const Json& ours, const Json& theirs,
                   UnnamedItems unnamed = UnnamedItems::match_by_value);

}  // namespace kubeloop::detail
