#pragma once

#include <kubeloop/object/json.hpp>

namespace kubeloop::detail {

/// `theirs` with the changes that lead from `base` to `ours`. Where both changed one value, ours
/// wins. List items are matched by their "type", else their "name", else their whole value.
Json merge_changes(const Json& base, const Json& ours, const Json& theirs);

}  // namespace kubeloop::detail
