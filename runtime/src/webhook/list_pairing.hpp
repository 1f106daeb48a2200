#pragma once

#include <kubeloop/object/json.hpp>
#include <optional>
#include <string_view>
#include <vector>

namespace kubeloop::detail {

/// For each element of `after`, the index of the element of `before` that it was made from, or
/// nothing if it is new. No index is given twice.
///
/// Equal elements pair first, then those with the same `keys` (or "name", if there are none), then
/// those most alike. In a list with keys, elements that have nothing in common never pair.
std::vector<std::optional<std::size_t>> pair_elements(const JsonArray& before,
                                                      const JsonArray& after,
                                                      const std::vector<std::string_view>& keys);

}  // namespace kubeloop::detail
