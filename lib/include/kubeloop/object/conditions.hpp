// The list of Conditions that a status usually has.
#pragma once

#include <kubeloop/object/meta.hpp>
#include <string_view>
#include <vector>

namespace kubeloop {

/// Adds the condition, or updates the one of its type, and tells whether anything changed.
/// `last_transition_time` moves only when `status` does: to the one given, or else to `now`.
/// A message is cut to the 32,768 bytes that a server allows.
///
/// Throws InvalidArgument for what a server would refuse: the type is a name such as "Ready", the
/// status "True", "False" or "Unknown", and the reason a word such as "AllReplicasUp".
bool set_condition(std::vector<Condition>& conditions, Condition condition, Time now);

/// The condition of that type, or null.
const Condition* find_condition(const std::vector<Condition>& conditions, std::string_view type);

/// Removes the condition of that type, and tells whether there was one.
bool remove_condition(std::vector<Condition>& conditions, std::string_view type);

/// `is_condition_true` and `is_condition_false` test the status of the condition of that type. One
/// that is absent or "Unknown" is neither true nor false.
bool is_condition_true(const std::vector<Condition>& conditions, std::string_view type);
bool is_condition_false(const std::vector<Condition>& conditions, std::string_view type);

}  // namespace kubeloop
