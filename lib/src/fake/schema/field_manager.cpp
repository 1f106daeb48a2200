#include "fake/schema/field_manager.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "fake/schema/causes.hpp"
#include "fake/schema/structured_merge.hpp"
#include "object/lookup.hpp"

namespace kubeloop::fake::detail {
namespace {

constexpr std::string_view last_applied_key = "kubectl.kubernetes.io/last-applied-configuration";
constexpr std::size_t max_update_entries = 10;

/// One entry of managedFields.
struct FieldOwner {
  std::string manager{};
  bool applied = false;
  std::string api_version{};
  std::string subresource{};
  /// RFC 3339 in UTC, which sorts as text. Empty if it has none.
  std::string time{};
  FieldSet fields{};

  [[nodiscard]] bool is(const FieldOwner& other) const {
    return manager == other.manager && applied == other.applied &&
           subresource == other.subresource && (applied || api_version == other.api_version);
  }

  [[nodiscard]] std::string describe(std::string_view seen_as) const {
    std::string text = write_json(Json(manager));
    if (!subresource.empty()) text += fmt::format(" with subresource \"{}\"", subresource);
    if (!applied) text += fmt::format(" using {}", seen_as.empty() ? api_version : seen_as);
    return text;
  }
};

using FieldOwners = std::vector<FieldOwner>;

// Empty if any entry is malformed.
FieldOwners read_field_owners(const Schema& schema, const Json& object) {
  FieldOwners owners;
  for (const Json& entry : lookup::items(object, "metadata", "managedFields")) {
    const std::string_view operation = lookup::text(entry, "operation");
    if ((operation != "Apply" && operation != "Update") || !lookup::has(entry, "apiVersion") ||
        lookup::text(entry, "fieldsType") != "FieldsV1") {
      return {};
    }
    FieldOwner& owner = owners.emplace_back(
        FieldOwner{.manager = std::string(lookup::text(entry, "manager")),
                   .applied = operation == "Apply",
                   .api_version = std::string(lookup::text(entry, "apiVersion")),
                   .subresource = std::string(lookup::text(entry, "subresource")),
                   .time = std::string(lookup::text(entry, "time"))});
    if (!lookup::has(entry, "fieldsV1")) continue;
    try {
      owner.fields = FieldSet::parse(lookup::at(entry, "fieldsV1"));
    } catch (const DecodeError&) {
      return {};
    }
    if (schema.table == nullptr) owner.fields = fit_to_schema(schema, owner.fields);
  }
  return owners;
}

void tidy_field_owners(FieldOwners& owners) {
  std::erase_if(owners, [](const FieldOwner& owner) { return owner.fields.children().empty(); });
  std::ranges::sort(owners, {}, [](const FieldOwner& owner) {
    return std::tuple_cat(
        std::tuple(!owner.applied),
        std::tie(owner.time, owner.manager, owner.api_version, owner.subresource));
  });
}

void write_field_owners(FieldOwners& owners, Json& object) {
  tidy_field_owners(owners);
  JsonArray entries;
  entries.reserve(owners.size());
  for (const FieldOwner& owner : owners) {
    JsonObject& entry = entries.emplace_back(JsonObject(7)).get_object();
    if (!owner.manager.empty()) entry["manager"] = owner.manager;
    entry["operation"] = owner.applied ? "Apply" : "Update";
    entry["apiVersion"] = owner.api_version;
    if (!owner.time.empty()) entry["time"] = owner.time;
    entry["fieldsType"] = "FieldsV1";
    entry["fieldsV1"] = owner.fields.to_json();
    if (!owner.subresource.empty()) entry["subresource"] = owner.subresource;
  }
  JsonObject& metadata = lookup::make(object, "metadata");
  if (entries.empty()) {
    metadata.erase("managedFields");
  } else {
    metadata["managedFields"] = std::move(entries);
  }
}

FieldOwner& entry_for(FieldOwners& owners, FieldOwner wanted) {
  const auto found =
      std::ranges::find_if(owners, [&](const FieldOwner& owner) { return owner.is(wanted); });
  return found != owners.end() ? *found : owners.emplace_back(std::move(wanted));
}

// The oldest updaters are folded into one entry, so that the list cannot grow without end.
void fold_old_updaters(FieldOwners& owners) {
  tidy_field_owners(owners);
  while (std::ranges::count(owners, false, &FieldOwner::applied) >
         std::ptrdiff_t{max_update_entries}) {
    const auto oldest = std::ranges::find_if(owners, [](const FieldOwner& owner) {
      return !owner.applied && owner.manager != "ancient-changes";
    });
    if (oldest == owners.end()) return;
    const FieldOwner folded = std::move(*oldest);
    owners.erase(oldest);
    FieldOwner& bucket =
        entry_for(owners, {.manager = "ancient-changes", .api_version = folded.api_version});
    bucket.fields |= folded.fields;
    bucket.time = folded.time;
  }
}

void drop_unownable(FieldSet& set, std::span<const std::string_view> ignored) {
  set.set_member(false);
  set.take("f:apiVersion");
  set.take("f:kind");
  FieldSet metadata = set.take("f:metadata");
  metadata.set_member(false);
  for (const char* step : {"f:name", "f:namespace", "f:creationTimestamp", "f:selfLink", "f:uid",
                           "f:generation", "f:managedFields", "f:resourceVersion"}) {
    metadata.take(step);
  }
  constexpr std::string_view prefix = "metadata.";
  for (const std::string_view path : ignored) {
    if (path.starts_with(prefix)) metadata.take(FieldSet::field_step(path.substr(prefix.size())));
  }
  set.add("f:metadata", std::move(metadata));
  for (const std::string_view path : ignored) set.take(FieldSet::field_step(path));
}

FieldChanges ownable_changes(const FieldManager& manager, const Json& before, const Json& after) {
  FieldChanges changes = compare_fields(manager.schema, before, after);
  drop_unownable(changes.written, manager.ignored);
  drop_unownable(changes.removed, manager.ignored);
  return changes;
}

void record_changes(const FieldManager& manager, FieldOwners& owners, std::string_view name,
                    const FieldChanges& changes) {
  for (FieldOwner& owner : owners) {
    owner.fields -= changes.written;
    owner.fields -= changes.removed;
  }
  if (changes.written.empty()) return;
  FieldOwner& own = entry_for(owners, {.manager = std::string(name),
                                       .api_version = std::string(manager.api_version),
                                       .subresource = std::string(manager.writer.subresource)});
  own.fields |= changes.written;
  own.time = manager.writer.now.to_string();
}

void check_configuration(const FieldManager& manager, const Json& configuration) {
  if (lookup::has(configuration, "metadata", "managedFields")) {
    throw Rejection(400, "BadRequest", "metadata.managedFields must be nil");
  }
  const std::vector<std::string> problems = configuration_problems(manager.schema, configuration);
  if (problems.empty()) return;
  std::string message = fmt::format(
      "failed to create typed patch object ({}/{}; {}{}, Kind={}): {}",
      lookup::text(configuration, "metadata", "namespace"),
      lookup::text(configuration, "metadata", "name"),
      manager.api_version.find('/') == std::string_view::npos ? "/" : "", manager.api_version,
      lookup::text(configuration, "kind"), problems.size() > 1 ? "errors:" : "");
  for (const std::string& problem : problems) {
    message.append(problems.size() > 1 ? "\n  " : "").append(problem);
  }
  throw Rejection(500, "", message);
}

// What client-side apply set and nobody changed since. kubectl may take that without force.
FieldSet fields_applied_by_kubectl(const Schema& schema, const Json& live) {
  try {
    const Json last = parse_json(lookup::text(live, "metadata", "annotations", last_applied_key));
    FieldSet fields = fields_of(schema, last);
    const FieldChanges changes = compare_fields(schema, last, live);
    fields -= changes.written;
    fields -= changes.removed;
    return fields;
  } catch (const DecodeError&) {
    return {};
  }
}

void refuse_conflicts(const FieldOwners& owners, const FieldOwner& applier, const FieldSet& taken) {
  std::vector<const FieldOwner*> others;
  for (const FieldOwner& owner : owners) {
    if (&owner != &applier) others.push_back(&owner);
  }
  std::ranges::sort(others, {}, [](const FieldOwner* owner) {
    return std::tuple(owner->manager, !owner->applied, owner->api_version, owner->subresource);
  });
  Causes causes;
  std::string listing;
  for (const FieldOwner* owner : others) {
    const std::vector<std::string> paths = (owner->fields & taken).paths();
    if (paths.empty()) continue;
    const std::string who = owner->describe(applier.subresource == "scale" ? "autoscaling/v1" : "");
    listing += fmt::format("{}conflicts with {}:", listing.empty() ? "" : "\n", who);
    for (const std::string& path : paths) {
      listing += "\n- " + path;
      causes.push_back(
          {.reason = "FieldManagerConflict", .message = "conflict with " + who, .field = path});
    }
  }
  if (causes.empty()) return;
  const std::string message =
      causes.size() == 1
          ? fmt::format("Apply failed with 1 conflict: {}: {}", causes[0].message, causes[0].field)
          : fmt::format("Apply failed with {} conflicts: {}", causes.size(), listing);
  throw Rejection(409, "Conflict", message, std::move(causes));
}

void refresh_last_applied(Json& object, Json configuration) {
  Json* annotation = lookup::find(object, "metadata", "annotations", last_applied_key);
  if (annotation == nullptr) return;
  if (Json* own = lookup::find(configuration, "metadata", "annotations")) {
    lookup::make(*own).erase(last_applied_key);
  }
  *annotation = write_json(configuration) + '\n';
}

}  // namespace

void FieldManager::update(const Json* live, Json& object) const {
  FieldOwners owners;
  const JsonArray& sent = lookup::items(object, "metadata", "managedFields");
  const bool may_set = writer.subresource.empty();
  const bool clears = may_set && sent.size() == 1 && lookup::members(sent.front()).empty();
  if (may_set) owners = read_field_owners(schema, object);
  if (owners.empty() && !clears && live != nullptr) owners = read_field_owners(schema, *live);
  // Once cleared, the fields stay untracked until somebody applies.
  if (live == nullptr || !owners.empty()) {
    record_changes(*this, owners, writer.manager,
                   ownable_changes(*this, live != nullptr ? *live : blank, object));
    fold_old_updaters(owners);
  }
  write_field_owners(owners, object);
}

Json FieldManager::apply(const Json* live, const Json& configuration) const {
  check_configuration(*this, configuration);
  const Json& before = live != nullptr ? *live : blank;
  FieldOwners owners = read_field_owners(schema, before);
  if (owners.empty() && live != nullptr) {
    record_changes(*this, owners, "before-first-apply", ownable_changes(*this, blank, before));
  }
  FieldOwner& own = entry_for(owners, {.manager = std::string(writer.manager),
                                       .applied = true,
                                       .subresource = std::string(writer.subresource)});
  own.api_version = api_version;
  const FieldSet previous = std::exchange(own.fields, fields_of(schema, configuration));

  Json object = before;
  merge_configuration(schema, object, configuration);
  // The name is in every configuration, and keeps the metadata from being abandoned.
  FieldSet owned = own.fields;
  drop_unownable(own.fields, ignored);
  if (!previous.empty() && previous != own.fields) {
    for (const FieldOwner& owner : owners) owned |= owner.fields;
    remove_abandoned(schema, object, previous, owned);
  }

  const FieldChanges changes = ownable_changes(*this, before, object);
  const bool is_kubectl = writer.manager == "kubectl";
  if (!writer.force) {
    FieldSet taken = changes.written;
    if (is_kubectl) taken -= fields_applied_by_kubectl(schema, before);
    refuse_conflicts(owners, own, taken);
  }
  for (FieldOwner& owner : owners) {
    if (&owner == &own) continue;
    owner.fields -= changes.written;
    owner.fields -= changes.removed;
  }
  if (object != before) own.time = writer.now.to_string();
  if (is_kubectl) refresh_last_applied(object, configuration);
  write_field_owners(owners, object);
  return object;
}

void ignore_new_times(const Json& live, Json& object) {
  const Json& was = lookup::at(live, "metadata", "managedFields");
  Json* is = lookup::find(object, "metadata", "managedFields");
  if (is == nullptr || *is == was || lookup::items(*is).size() != lookup::items(was).size()) return;
  for (const Json& entry : lookup::items(*is)) {
    const auto is_same = [&](const Json& old) {
      return std::ranges::all_of(
          std::array{"manager", "operation", "subresource", "apiVersion", "fieldsV1"},
          [&](const char* key) { return lookup::at(old, key) == lookup::at(entry, key); });
    };
    if (std::ranges::none_of(lookup::items(was), is_same)) return;
  }
  Json fresh = std::exchange(*is, was);
  if (object != live) *is = std::move(fresh);
}

}  // namespace kubeloop::fake::detail
