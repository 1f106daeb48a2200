#include "controller/router.hpp"

#include <algorithm>

#include "client/decoded_object.hpp"
#include "controller/exception_text.hpp"

namespace kubeloop::detail {
namespace {

/// Objects that did not change wait for those that did.
constexpr int unchanged_priority = -100;

Trigger::Cause cause_of(const RawChange& change) {
  if (change.resync) return Trigger::Cause::resync;
  if (change.before == nullptr) return Trigger::Cause::added;
  return change.after == nullptr ? Trigger::Cause::deleted : Trigger::Cause::updated;
}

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
  std::optional<ObjectKey> owner = controlling_key(entry, declaration.primary->view.resource);
  if (!owner) return {};
  return {std::move(*owner)};
}

/// A replica has such an object only if it has that namespace's keys, so it would reach another's
/// by chance alone.
void check_stays_in_namespace(const std::vector<ObjectKey>& keys, const CacheEntry& entry) {
  if (std::ranges::count(keys, entry.key().namespace_, &ObjectKey::namespace_) ==
      std::ssize(keys)) {
    return;
  }
  throw InvalidArgument(
      "it names a key in another namespace, but the controller shards by namespace. Give the View "
      "its namespaces, or {.namespaces = {\"\"}} for all, so that every replica has it");
}

}  // namespace

std::size_t loop_of(const ObjectKey& key, std::size_t count) {
  if (count == 1) return 0;
  std::uint64_t hash = 0xcbf29ce484222325U;  // FNV-1a.
  for (const char letter : key.to_string()) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3U;
  }
  return (hash ^ hash >> 32U) % count;
}

Router::Router(const Declaration& declaration, const Bindings& bindings, const Share* share,
               std::vector<KeyRecipient*> recipients, Logger log)
    : declaration_(declaration),
      bindings_(bindings),
      share_(share),
      recipients_(std::move(recipients)),
      log_(std::move(log)) {}

void Router::send(const ObjectKey& key, Trigger reason, int priority) const {
  recipients_[loop_of(key, recipients_.size())]->trigger(key, std::move(reason), priority);
}

void Router::object_changed(const Binding& binding, const RawChange& change) {
  for (KeyRecipient* recipient : recipients_) recipient->caches_changed(CacheNews::content);
  if (share_ == nullptr || !share_->is_empty()) route(binding, change, nullptr);
}

void Router::replay(const BucketSet& buckets) {
  for (const auto& binding : BindingList(bindings_.all())) {
    if (binding->spec().role == Role::read) continue;
    for (const auto& cache : binding->caches()) {
      for (EntryRef& entry : cache->informer->store()->entries()) {
        route(*binding, {.type = ChangeType::added, .after = std::move(entry), .initial = true},
              &buckets);
      }
    }
  }
  for (const ObjectKey& key : declaration_.initial_keys) {
    if (is_ours(key, &buckets)) send(key, {.cause = Trigger::Cause::external}, 0);
  }
}

bool Router::is_ours(const ObjectKey& key, const BucketSet* only) const {
  if (share_ == nullptr) return true;
  return only == nullptr ? share_->is_open(key) : only->test(share_->bucket_of(key));
}

void Router::route(const Binding& binding, const RawChange& change, const BucketSet* only) {
  const SourceSpec& source = binding.spec();
  if (source.role == Role::primary && !is_ours(change.entry().key(), only)) return;
  if (source.role == Role::primary && !declaration_.tasks.empty()) {
    const ObjectKey& key = change.entry().key();
    recipients_[loop_of(key, recipients_.size())]->object_changed(key);
  }
  const bool unchanged = change.initial || change.resync;
  for (const ObjectKey& key : keys_for(binding, change)) {
    if (!is_ours(key, only)) continue;
    Trigger reason{
        .cause = cause_of(change), .kind = source.view.resource.kind, .key = change.entry().key()};
    if (reason.cause == Trigger::Cause::updated) {
      reason.detail_states = {source.view.table, change.before, change.after};
    }
    if (!unchanged) reason.detail_debounce = source.debounce;
    send(key, std::move(reason), unchanged ? unchanged_priority : 0);
  }
}

void Router::health_changed(const Binding& binding, bool kind_came_or_went) {
  health_.notify_all();
  // Otherwise a key that depends on caches would cut its own backoff short, each time that the
  // server refuses its `add_watches`.
  const bool is_no_use = bindings_.was_added(binding) && !binding.has_readable_cache();
  for (KeyRecipient* recipient : recipients_) {
    recipient->caches_changed(is_no_use ? CacheNews::content : CacheNews::health);
  }
  const Binding* primary = bindings_.primary();
  if (!kind_came_or_went || !binding.view().optional || primary == nullptr) return;
  const Trigger reason{
      .cause = binding.is_kind_missing() ? Trigger::Cause::deleted : Trigger::Cause::added,
      .kind = "CustomResourceDefinition",
      .key = {.name = binding.view().resource.qualified_plural()}};
  for (const auto& cache : primary->caches()) {
    for (const EntryRef& entry : cache->informer->store()->entries()) {
      if (is_ours(entry->key())) send(entry->key(), reason, unchanged_priority);
    }
  }
}

std::vector<ObjectKey> Router::keys_for(const Binding& binding, const RawChange& change) {
  const SourceSpec& source = binding.spec();
  if (source.role == Role::read) return {};
  try {
    if (!passes_predicates(source, change)) return {};
  } catch (...) {
    // One reconcile too many does no harm; one too few does.
    report(source, change);
  }
  std::vector<ObjectKey> keys;
  const Glance glance;
  for (const auto& entry : {change.before, change.after}) {
    if (!entry) continue;
    try {
      std::ranges::move(keys_of_entry(declaration_, source, *entry), std::back_inserter(keys));
      if (binding.split() == Split::by_namespace) check_stays_in_namespace(keys, *entry);
    } catch (...) {
      report(source, change);
    }
  }
  if (declaration_.primary && declaration_.primary->view.resource.scope == Scope::cluster) {
    for (ObjectKey& key : keys) key.namespace_.clear();
  }
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

void Router::report(const SourceSpec& source, const RawChange& change) {
  log_.log(failures_.spend() ? LogLevel::error : LogLevel::debug, "a predicate or mapper failed",
           {{"kind", source.view.resource.kind},
            {"object", change.entry().key().to_string()},
            {"error", current_exception_text()},
            {"failures", failures_.count()}});
}

}  // namespace kubeloop::detail
