#include <kubeloop/object/patch.hpp>
#include <utility>

#include "object/json_diff.hpp"
#include "object/lookup.hpp"

namespace kubeloop {

Json apply_merge_patch(Json target, const Json& patch) {
  if (!patch.is_object()) return patch;
  auto& members = lookup::make(target);
  const JsonObject& changes = patch.get_object();
  bool removes = false;
  for (const auto& change : changes) {
    if (change.value().is_null()) {
      removes = removes || members.contains(change.key());
    } else {
      Json& member = members[change.key()];
      member = apply_merge_patch(std::move(member), change.value());
    }
  }
  if (!removes) return target;
  // In one pass, since removing a member in place would move all that follow it.
  JsonObject kept(members.size());
  for (auto& member : members) {
    const Json* change = changes.if_contains(member.key());
    if (change == nullptr || !change->is_null())
      kept.emplace(member.key(), std::move(member.value()));
  }
  return kept;
}

Json make_merge_patch(const Json& before, const Json& after) {
  if (!before.is_object() || !after.is_object()) return after;
  JsonObject patch;
  for (const auto& member : after.get_object()) {
    const Json* old = before.get_object().if_contains(member.key());
    if (old == nullptr) {
      if (!member.value().is_null()) patch.emplace(member.key(), member.value());
    } else if (old->is_object() && member.value().is_object()) {
      Json inner = make_merge_patch(*old, member.value());
      if (!inner.get_object().empty()) patch.emplace(member.key(), std::move(inner));
    } else if (!detail::same_json(*old, member.value())) {
      patch.emplace(member.key(), member.value());
    }
  }
  for (const auto& member : before.get_object()) {
    if (!after.get_object().contains(member.key())) patch.emplace(member.key(), nullptr);
  }
  return patch;
}

}  // namespace kubeloop
