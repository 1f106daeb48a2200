#pragma once

#include <kubeloop/controller/detail/declaration.hpp>

namespace kubeloop::detail {

/// The keys that a change in one of a controller's sources triggers. It runs the user's predicates
/// and mappers, and gives what they throw to `report`.
std::vector<ObjectKey> keys_triggered_by(const Declaration& declaration, const SourceSpec& source,
                                         const RawChange& change,
                                         const std::function<void(const std::exception&)>& report);

}  // namespace kubeloop::detail
