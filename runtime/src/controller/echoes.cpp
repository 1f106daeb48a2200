#include "controller/echoes.hpp"

#include <algorithm>
#include <kubeloop/cache/cache_entry.hpp>
#include <kubeloop/object/codec.hpp>

#include "controller/trigger_content.hpp"
#include "observe/field_changes.hpp"

namespace kubeloop::detail {
namespace {

/// A time that is set for the first time, or cleared, is a change of state.
bool differs_only_in_times(const Json& before, const Json& after) {
  if (before.is_object() && after.is_object()) {
    return before.get_object().size() == after.get_object().size() &&
           std::ranges::all_of(before.get_object(), [&after](const auto& member) {
             const Json* other = after.get_object().if_contains(member.key());
             return other != nullptr && differs_only_in_times(member.value(), *other);
           });
  }
  if (before.is_array() && after.is_array()) {
    return std::ranges::equal(before.get_array(), after.get_array(), &differs_only_in_times);
  }
  return before == after || (holds_a_time(&before) && holds_a_time(&after));
}

}  // namespace

AwaitedEchoes await_echoes(const std::vector<Echo>& echoes) {
  AwaitedEchoes awaited;
  for (const Echo& echo : echoes) awaited.emplace(echo.resource_version, echo);
  return awaited;
}

bool take_echo(AwaitedEchoes& echoes, const Trigger& reason) {
  if (echoes.empty() || reason.cause != Trigger::Cause::updated) return false;
  const TriggerStates& states = reason.detail_states;
  const auto [first, end] = echoes.equal_range(states.after->resource_version());
  const auto found = std::find_if(first, end, [&reason](const auto& awaited) {
    return awaited.second.key == reason.key && awaited.second.kind == reason.kind;
  });
  if (found == end) return false;
  const bool whatever_changed = found->second.whatever_changed;
  echoes.erase(found);
  if (states.merged) return false;
  // A relist may bring a change of the spec along with the write.
  if (whatever_changed) return states.before->generation() == states.after->generation();
  try {
    return differs_only_in_times(content_of(*states.table, *states.before),
                                 content_of(*states.table, *states.after));
  } catch (const DecodeError&) {
    return false;
  }
}

}  // namespace kubeloop::detail
