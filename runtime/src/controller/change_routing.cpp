#include "controller/change_routing.hpp"

#include <algorithm>

namespace kubeloop::detail {
namespace {

bool passes_predicates(const SourceSpec& source, const RawChange& change) {
  const bool deletion = change.after == nullptr || change.after->is_deleting();
  if (deletion && (source.role == Role::primary || change.after == nullptr)) return true;
  if (deletion && change.before != nullptr && !change.before->is_deleting()) return true;
  return std::ranges::all_of(source.predicates, [&](const auto& passes) { return passes(change); });
}

std::vector<ObjectKey> keys_of_entry(const Declaration& declaration, const SourceSpec& source,
                                     const CacheEntry& entry) {
  if (source.role == Role::primary) return {entry.key()};
  if (source.role == Role::watched) return source.map(entry);
  const ApiResource& owner_kind = declaration.primary->view.resource;
  for (const auto& owner : entry.owners()) {
    if (owner.controller && owner.kind == owner_kind.kind &&
        group_of(owner.api_version) == owner_kind.group) {
      return {{entry.key().namespace_, std::string(owner.name)}};
    }
  }
  return {};
}

}  // namespace

std::vector<ObjectKey> keys_triggered_by(const Declaration& declaration, const SourceSpec& source,
                                         const RawChange& change,
                                         const std::function<void(const std::exception&)>& report) {
  if (source.role == Role::read) return {};
  try {
    if (!passes_predicates(source, change)) return {};
  } catch (const std::exception& error) {
    // One reconcile too many does no harm; one too few does.
    report(error);
  }
  std::vector<ObjectKey> keys;
  for (const auto& entry : {change.before, change.after}) {
    try {
      if (entry)
        std::ranges::move(keys_of_entry(declaration, source, *entry), std::back_inserter(keys));
    } catch (const std::exception& error) {
      report(error);
    }
  }
  if (declaration.primary && declaration.primary->view.resource.scope == Scope::cluster) {
    for (ObjectKey& key : keys) key.namespace_.clear();
  }
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

}  // namespace kubeloop::detail
