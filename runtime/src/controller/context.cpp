// The Context, but for its writes of other objects.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <kubeloop/controller/context.hpp>

#include "base/quote.hpp"
#include "controller/reconciliation.hpp"

namespace kubeloop {
namespace detail {
namespace {

using Sources = std::vector<const SourceSpec*>;

/// `what` names the objects, for an error.
Sources sources_to_read(const Declaration& declaration, ReadFrom from, const std::string& what) {
  if (from.source != nullptr) return {from.source};
  Sources sources;
  for (const auto& source : declaration.sources) {
    if (source->view.table == from.table && source->view.cluster.empty()) {
      sources.push_back(source.get());
    }
  }
  const std::string_view kind =
      from.table->kind == nullptr ? "DynamicObject" : from.table->kind->kind;
  if (sources.empty()) {
    throw InvalidArgument(
        fmt::format("cannot read {0} {1} from the cache: {2} does not declare that kind. Add "
                    "setup.reads<{0}>(), or read it live with context.client().",
                    kind, what, declaration.class_name));
  }
  const auto differs = [&](const SourceSpec* other) {
    return other->view.resource != sources.front()->view.resource;
  };
  if (std::ranges::any_of(sources, differs)) {
    throw InvalidArgument(fmt::format(
        "cannot read {} {} from the cache: {} caches several kinds as that type. Keep the Source "
        "that setup gave you, and pass it.",
        kind, what, declaration.class_name));
  }
  return sources;
}

/// An object outside the cached namespaces must not look as if it did not exist.
void check_coverage(const Sources& sources, const std::string& namespace_name) {
  const ApiResource& resource = sources.front()->view.resource;
  if (resource.scope == Scope::cluster || std::ranges::any_of(sources, [&](const auto* each) {
        return each->covers(namespace_name);
      })) {
    return;
  }
  throw InvalidArgument(fmt::format(
      "cannot read {} in {} from the cache, which does not hold that namespace. Add it to the "
      "View, or read them live with context.client().",
      resource.qualified_plural(), quote(namespace_name)));
}

Task<std::shared_ptr<const void>> read_object(Controller& controller, Sources sources,
                                              ObjectKey key, bool required) {
  for (const SourceSpec* source : sources) {
    co_await controller.wait_for_own_writes(*source, &key);
    if (const auto entry = source->find(key)) co_return entry->detail_object();
  }
  if (!required) co_return nullptr;
  const ApiResource& resource = sources.front()->view.resource;
  throw ApiError(
      Status{.status = "Failure",
             .message = "it is not in the cache",
             .reason = "NotFound",
             .details = {{.name = key.name, .group = resource.group, .kind = resource.plural}},
             .code = 404},
      "get " + resource.qualified_plural() + ' ' + quote(key.to_string()));
}

Task<RawSnapshot> read_entries(Controller& controller, Sources sources,
                               std::function<RawSnapshot(const SourceSpec&)> select) {
  for (const SourceSpec* source : sources)
    co_await controller.wait_for_own_writes(*source, nullptr);
  RawSnapshot entries;
  for (const SourceSpec* source : sources) merge_into(entries, select(*source));
  co_return entries;
}

}  // namespace
}  // namespace detail

const ObjectKey& Context::key() const { return run_.key(); }

std::span<const Trigger> Context::triggers() const { return run_.triggers(); }

int Context::retries() const { return run_.retries(); }

const Logger& Context::log() const { return run_.log(); }

WallTime Context::now() const { return run_.controller().loop().wall_time(); }

std::vector<std::string> Context::watched_namespaces() const {
  return detail::namespaces_of({}, run_.controller().host().namespaces());
}

const Client& Context::client(const std::string& cluster) const {
  return run_.controller().client(cluster);
}

Task<std::shared_ptr<const void>> Context::read_one(detail::ReadFrom from, const ObjectKey& wanted,
                                                    bool required) const {
  auto sources = detail::sources_to_read(run_.controller().declaration(), from,
                                         detail::quote(wanted.to_string()));
  const ApiResource& resource = sources.front()->view.resource;
  ObjectKey resolved = wanted;
  if (resource.scope == Scope::cluster) {
    resolved.namespace_.clear();
  } else if (resolved.namespace_.empty()) {
    resolved.namespace_ = key().namespace_;
  }
  if (resource.scope == Scope::namespaced && resolved.namespace_.empty()) {
    throw InvalidArgument("cannot read " + resource.kind + ' ' + detail::quote(wanted.name) +
                          ": the reconciled key has no namespace, so pass an ObjectKey with one");
  }
  detail::check_coverage(sources, resolved.namespace_);
  return detail::read_object(run_.controller(), std::move(sources), std::move(resolved), required);
}

Task<detail::RawSnapshot> Context::read_many(detail::ReadFrom from, const Among& among) const {
  auto sources = detail::sources_to_read(run_.controller().declaration(), from, "objects");
  std::string namespace_name = among.namespace_.empty() ? key().namespace_ : among.namespace_;
  if (among.all_namespaces || sources.front()->view.resource.scope == Scope::cluster) {
    namespace_name.clear();
  }
  if (!namespace_name.empty()) detail::check_coverage(sources, namespace_name);
  return detail::read_entries(
      run_.controller(), std::move(sources),
      [namespace_name, labels = among.labels](const detail::SourceSpec& source) {
        return source.all(namespace_name, labels);
      });
}

Task<detail::RawSnapshot> Context::read_indexed(const detail::SourceSpec& source,
                                                const std::string& index,
                                                const std::string& value) const {
  return detail::read_entries(
      run_.controller(), {&source},
      [index, value](const detail::SourceSpec& each) { return each.indexed(index, value); });
}

Task<detail::RawSnapshot> Context::read_owned(const detail::TypeTable& table) const {
  const detail::Declaration& declaration = run_.controller().declaration();
  detail::Sources sources;
  for (const auto& source : declaration.sources) {
    if (source->role == detail::Role::owned && source->view.table == &table) {
      sources.push_back(source.get());
    }
  }
  if (sources.empty()) {
    throw InvalidArgument(fmt::format(
        "cannot list the children of kind {0}: {1} does not declare them. Add setup.owns<{0}>().",
        table.kind == nullptr ? "DynamicObject" : table.kind->kind, declaration.class_name));
  }
  return detail::read_entries(
      run_.controller(), std::move(sources),
      [&owner = run_.metadata("list children")](const detail::SourceSpec& source) {
        return source.controlled_by(owner);
      });
}

Task<> Context::add_watches(std::string name, std::function<void(Setup&)> declare) const {
  return run_.controller().add_watches(std::move(name), std::move(declare));
}

void* Context::status_draft() const { return run_.status().draft(); }

Task<> Context::write_status() const { return run_.status().flush(); }

void Context::draft_condition(std::string_view type, ConditionStatus status,
                              std::string_view reason, std::string_view message) const {
  static constexpr std::array names{"False", "True", "Unknown"};
  run_.status().set_condition({.type = std::string(type),
                               .status = names.at(static_cast<std::size_t>(status)),
                               .reason = std::string(reason),
                               .message = std::string(message)},
                              Time(now()));
}

void Context::record_event(EventType type, std::string_view reason,
                           std::string_view message) const {
  const detail::Declaration& declaration = run_.controller().declaration();
  const ObjectMeta& metadata = run_.metadata("record an Event");
  if (!declaration.records_events) {
    throw InvalidArgument("cannot record an Event: " + declaration.class_name +
                          " does not declare that. Add setup.records_events().");
  }
  const ApiResource& resource = declaration.primary->view.resource;
  run_.controller().host().record({.api_version = resource.api_version(),
                                   .kind = resource.kind,
                                   .namespace_ = metadata.namespace_,
                                   .name = metadata.name,
                                   .uid = metadata.uid,
                                   .resource_version = metadata.resource_version},
                                  type, std::string(reason), std::string(message));
}

void Context::keep_children() const { run_.skip_pruning(); }

}  // namespace kubeloop
