#include "fake/kinds/kind.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <kubeloop/object/resource.hpp>
#include <map>
#include <mutex>
#include <set>

#include "fake/kinds/json_path.hpp"
#include "fake/kinds/rules.hpp"
#include "fake/schema/field_manager.hpp"
#include "fake/schema/normalize.hpp"
#include "fake/schema/pattern.hpp"
#include "fake/schema/strategic_merge.hpp"
#include "fake/schema/validation.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::fake::detail {

struct Kind::Custom {
  explicit Custom(Json entry)
      : version(std::move(entry)), schema(lookup::at(version, "schema", "openAPIV3Schema")) {}

  Json version;
  CustomSchema schema;
};

namespace {

std::vector<std::string> find_unmodelled(const CustomSchema& schema) {
  std::set<std::string> found;
  for (const Schema& node : schema.nodes()) {
    if (node.source == nullptr) continue;
    if (lookup::has(*node.source, "x-kubernetes-validations")) {
      found.insert("CEL rules (x-kubernetes-validations)");
    }
    const std::string_view format = lookup::text(*node.source, "format");
    if (is_unmodelled_format(format)) found.insert(fmt::format("the string format {}", format));
  }
  return {found.begin(), found.end()};
}

std::vector<std::string> normalize_or_reject(const Kind& kind, Json& object, StrayNulls nulls) {
  try {
    return normalize(kind.schema(), object, nulls);
  } catch (const DecodeError& error) {
    throw Rejection(400, "BadRequest",
                    fmt::format("{0} in version \"{1}\" cannot be handled as a {0}: {2}",
                                kind.resource().kind, kind.resource().version, error.what()));
  }
}

// Go writes a required list that is unset as null, so whoever fills it does not own the list
// itself.
void add_unset_lists(const Schema& schema, Json& blank) {
  for (const Schema::Property& property : schema.properties) {
    if (Json* member = lookup::find(blank, property.name)) {
      add_unset_lists(*property.schema, *member);
    } else if (property.schema->type == Schema::Type::array && property.field->mandatory) {
      lookup::make(blank)[property.name] = nullptr;
    }
  }
}

bool differs_in_content(const Json& before, const Json& after) {
  const auto is_same_in = [](const Json& other) {
    return [&other](const auto& entry) {
      return entry.key() == "metadata" || entry.key() == "apiVersion" ||
             entry.value() == lookup::at(other, entry.key());
    };
  };
  return lookup::members(before).size() != lookup::members(after).size() ||
         !std::ranges::all_of(lookup::members(after), is_same_in(before));
}

// The path that a selector's field is read from, or nothing.
std::string_view selectable_path(std::string_view list, std::string_view field) {
  for (const std::string_view entry : kubeloop::detail::split_commas(list)) {
    const std::size_t equals = entry.find('=');
    if (entry.substr(0, equals) == field) return entry.substr(equals + 1);
  }
  return {};
}

}  // namespace

std::shared_ptr<const Kind> Kind::built_in(const kubeloop::detail::TypeTable& table) {
  static std::mutex mutex;
  static std::map<const kubeloop::detail::TypeTable*, std::shared_ptr<const Kind>> made;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Kind>& known = made[&table];
  if (known) return known;

  Kind kind;
  kind.resource_ = kubeloop::detail::resource_of(table);
  kind.api_version_ = kind.resource_.api_version();
  kind.table_ = &table;
  kind.schema_ = &built_in_schema(table);
  kind.rules_ = &rules_of_built_in(kind.resource_.qualified_plural());
  for (const std::string_view name : kubeloop::detail::split_commas(table.kind->subresources)) {
    if (name == "status") kind.has_status_ = true;
    if (name == "scale") kind.scale_ = {".spec.replicas", ".status.replicas", ".spec.selector"};
  }
  kind.blank_ = JsonObject{{"apiVersion", kind.api_version_}, {"kind", kind.resource_.kind}};
  normalize(*kind.schema_, kind.blank_);
  add_unset_lists(*kind.schema_, kind.blank_);
  known = std::make_shared<const Kind>(std::move(kind));
  return known;
}

std::shared_ptr<const Kind> Kind::custom(const Json& definition, std::string_view version) {
  const Json& spec = lookup::at(definition, "spec");
  const JsonArray& versions = lookup::items(spec, "versions");
  const Json* entry = std::ranges::find(
      versions, version, [](const Json& candidate) { return lookup::text(candidate, "name"); });
  if (entry == versions.end()) {
    throw InvalidArgument(fmt::format("the definition has no version {}", version));
  }

  Kind kind;
  kind.resource_ = {
      .group = std::string(lookup::text(spec, "group")),
      .version = std::string(version),
      .kind = std::string(lookup::text(spec, "names", "kind")),
      .plural = std::string(lookup::text(spec, "names", "plural")),
      .scope = lookup::text(spec, "scope") == "Cluster" ? Scope::cluster : Scope::namespaced};
  kind.api_version_ = kind.resource_.api_version();
  kind.custom_ = std::make_shared<const Custom>(*entry);
  kind.schema_ = &kind.custom_->schema.root();
  kind.rules_ = &rules_of_custom_kinds();
  kind.has_status_ = lookup::has(*entry, "subresources", "status");
  if (const Json& scale = lookup::at(*entry, "subresources", "scale"); !scale.is_null()) {
    kind.scale_ = {.wanted_replicas = std::string(lookup::text(scale, "specReplicasPath")),
                   .actual_replicas = std::string(lookup::text(scale, "statusReplicasPath")),
                   .selector = std::string(lookup::text(scale, "labelSelectorPath"))};
  }
  kind.blank_ = JsonObject{{"apiVersion", kind.api_version_}, {"kind", kind.resource_.kind}};
  kind.unmodelled_ = find_unmodelled(kind.custom_->schema);
  return std::make_shared<const Kind>(std::move(kind));
}

NameRule Kind::name_rule() const { return rules_->name_rule; }

bool Kind::creates_on_update() const { return rules_->creates_on_update; }

bool Kind::updates_unconditionally() const { return !rules_->needs_resource_version; }

const Json* Kind::custom_version() const { return custom_ ? &custom_->version : nullptr; }

std::vector<std::string> Kind::decode(Json& object) const {
  if (!object.is_object()) throw Rejection(400, "BadRequest", "the body is not an object");
  // An empty list clears the managedFields, just as one empty entry does, which is not dropped.
  if (Json* entries = lookup::find(object, "metadata", "managedFields");
      entries != nullptr && entries->is_array() && entries->get_array().empty()) {
    entries->get_array().emplace_back(JsonObject());
  }
  object.get_object()["apiVersion"] = api_version_;
  object.get_object()["kind"] = resource_.kind;
  std::vector<std::string> unknown = normalize_or_reject(*this, object, StrayNulls::drop);
  set_defaults(object);
  return unknown;
}

void Kind::set_defaults(Json& object) const { fill_defaults(*schema_, object); }

Json Kind::strategic_merge(Json live, const Json& patch) const {
  if (is_custom()) {
    throw Rejection(415, "UnsupportedMediaType",
                    "the body of the request was in an unknown format - accepted media types "
                    "include: application/json-patch+json, application/merge-patch+json, "
                    "application/apply-patch+yaml");
  }
  detail::strategic_merge(*schema_, live, patch);
  return live;
}

FieldManager Kind::field_manager(const Writer& writer) const {
  static constexpr std::array<std::string_view, 1> status{"status"};
  static constexpr std::array<std::string_view, 1> spec{"spec"};
  static constexpr std::array<std::string_view, 2> spec_and_labels{"spec", "metadata.labels"};
  FieldManager manager{
      .schema = *schema_, .blank = blank_, .api_version = api_version_, .writer = writer};
  if (writer.subresource != "status") {
    if (has_status_) manager.ignored = status;
  } else if (rules_->status_keeps_labels) {
    manager.ignored = spec_and_labels;
  } else {
    manager.ignored = spec;
  }
  return manager;
}

void Kind::record_update(const Json* live, Json& object, const Writer& writer) const {
  field_manager(writer).update(live, object);
}

Json Kind::apply(const Json* live, const Json& configuration, const Writer& writer) const {
  const std::string_view api_version = lookup::text(configuration, "apiVersion");
  const std::string_view kind = lookup::text(configuration, "kind");
  if (api_version != api_version_ || kind != resource_.kind) {
    throw Rejection(400, "BadRequest",
                    fmt::format("invalid object type: {}{}, Kind={}",
                                group_of(api_version).empty() ? "/" : "", api_version, kind));
  }
  Json object = field_manager(writer).apply(live, configuration);
  try {
    normalize(*schema_, object, StrayNulls::keep);
  } catch (const DecodeError& error) {
    throw Rejection(
        500, "", fmt::format("failed to convert new object to proper version: {}", error.what()));
  }
  set_defaults(object);
  if (live != nullptr) ignore_new_times(*live, object);
  return object;
}

void Kind::keep_unreachable(const Json& live, Json& object, std::string_view subresource) const {
  if (subresource != "status") {
    if (has_status_) lookup::copy_member(live, lookup::make(object), "status");
    return;
  }
  if (is_custom()) {
    Json result = live;
    lookup::copy_member(object, lookup::make(result), "status");
    for (const char* key : {"managedFields", "resourceVersion"}) {
      lookup::copy_member(lookup::at(object, "metadata"), lookup::make(result, "metadata"), key);
    }
    object = std::move(result);
    return;
  }
  lookup::copy_member(live, lookup::make(object), "spec");
  if (rules_->status_keeps_labels) {
    lookup::copy_member(lookup::at(live, "metadata"), lookup::make(object, "metadata"), "labels");
  }
}

void Kind::count_generation(const Json* live, Json& object) const {
  using Generation = KindRules::Generation;
  const Generation rule = rules_->generation;
  if (rule == Generation::never) return;
  const auto changes = [&](const char* key) {
    return lookup::at(*live, "metadata", key) != lookup::at(object, "metadata", key);
  };
  if (live == nullptr) {
    lookup::make(object, "metadata")["generation"] = 1;
  } else if (differs_in_content(*live, object) ||
             (rule == Generation::content_or_annotations && changes("annotations")) ||
             (rule == Generation::content_or_labels && changes("labels"))) {
    lookup::make(object, "metadata")["generation"] =
        lookup::integer(*live, "metadata", "generation") + 1;
  }
}

void Kind::prepare(const Json* live, Json& object, const Writer& writer,
                   const ServiceAllocator& allocator) const {
  if (live != nullptr) {
    lookup::copy_member(lookup::at(*live, "metadata"), lookup::make(object, "metadata"),
                        "generation");
    keep_unreachable(*live, object, writer.subresource);
  } else if (has_status_ && !rules_->keeps_first_status) {
    Json fresh = JsonObject();
    decode(fresh);
    lookup::copy_member(fresh, lookup::make(object), "status");
  }
  if (writer.subresource == "status" || writer.subresource == "finalize") return;
  if (rules_->prepare != nullptr) {
    rules_->prepare({.live = live, .object = object, .allocator = allocator});
  }
  count_generation(live, object);
}

Causes Kind::validate(const Json* live, const Json& object, std::string_view subresource) const {
  Causes causes = is_custom() ? validate_value(*schema_, object, live) : Causes();
  const Check root(object, "", causes);
  if (is_custom() && scale_) {
    for (const std::string& path : {scale_->wanted_replicas, scale_->actual_replicas}) {
      const Check count(first_at_path(object, path), path, causes);
      if (count.integer() < 0) count.invalid("should be a non-negative integer");
    }
  }
  if (subresource == "status") {
    if (rules_->validate_status != nullptr) rules_->validate_status(root["status"]);
  } else if (rules_->validate != nullptr) {
    const Json nothing;
    rules_->validate(root, live != nullptr ? *live : nothing);
  }
  return causes;
}

bool Kind::selects_by(std::string_view field) const {
  if (field == "metadata.name") return true;
  if (field == "metadata.namespace") {
    // A kind with no rule of its own for selectors takes this one, whatever its scope.
    return resource_.scope == Scope::namespaced || (!is_custom() && rules_->selectable.empty());
  }
  if (!is_custom()) return !selectable_path(rules_->selectable, field).empty();
  return std::ranges::any_of(lookup::items(custom_->version, "selectableFields"),
                             [path = fmt::format(".{}", field)](const Json& entry) {
                               return lookup::text(entry, "jsonPath") == path;
                             });
}

std::string Kind::field_value(const Json& object, std::string_view field) const {
  if (field == "metadata.name") return std::string(lookup::text(object, "metadata", "name"));
  const std::string_view alias = selectable_path(rules_->selectable, field);
  const Json& value = first_at_path(object, alias.empty() ? field : alias);
  if (value.is_string()) return std::string(value.get_string());
  if (!value.is_null()) return write_json(value);
  if (is_custom()) return {};
  if (field == "spec.unschedulable" || field == "spec.hostNetwork") return "false";
  return field == "status.replicas" || field == "status.successful" ? "0" : "";
}

}  // namespace kubeloop::fake::detail
