#include "fake/served_resource.hpp"

#include <algorithm>
#include <array>

#include "fake/object_view.hpp"
#include "fake/schema/normalize.hpp"
#include "fake/target.hpp"

namespace kubeloop::fake::detail {
namespace {

struct EventFieldNames {
  std::string_view core;
  std::string_view grouped;
};

/// Events are the one built-in resource whose two versions share their objects.
constexpr std::array<EventFieldNames, 7> renamed_event_fields{{
    {"involvedObject", "regarding"},
    {"message", "note"},
    {"reportingComponent", "reportingController"},
    {"source", "deprecatedSource"},
    {"firstTimestamp", "deprecatedFirstTimestamp"},
    {"lastTimestamp", "deprecatedLastTimestamp"},
    {"count", "deprecatedCount"},
}};

void convert_to_version(Json& object, const ServedResource& wanted) {
  JsonObject& fields = object.as_object();
  if (!wanted.custom) {
    const bool to_core = wanted.api.group.empty();
    for (const auto& [core, grouped] : renamed_event_fields) {
      Json* found = fields.if_contains(to_core ? grouped : core);
      if (found == nullptr) continue;
      Json value = std::move(*found);
      fields.erase(to_core ? grouped : core);
      fields[to_core ? core : grouped] = std::move(value);
    }
  }
  fields["apiVersion"] = wanted.api_version;
  normalize(wanted.kind().schema(), object);
}

}  // namespace

bool ServedResource::allows(std::string_view verb) const {
  return std::ranges::find(verbs, verb) != verbs.end();
}

bool ServedResource::has_subresource(std::string_view name) const {
  return std::ranges::find(subresources, name) != subresources.end();
}

Stored ServedResource::present(const Stored& stored) const {
  if (!stored) return nullptr;
  const bool predates_schema =
      custom && parse_whole_number(MetadataView(*stored).version()).value_or(0) < defined_at;
  if (!predates_schema && lookup::text(*stored, "apiVersion") == api_version) return stored;
  Json object = *stored;
  // A read fills in the defaults of the stored version, not of the one that is asked for.
  if (predates_schema) storage().kind().set_defaults(object);
  convert_to_version(object, *this);
  return std::make_shared<const Json>(std::move(object));
}

Json ServedResource::to_storage(Json object) const {
  if (!stored_as) return object;
  convert_to_version(object, *stored_as);
  stored_as->kind().set_defaults(object);
  return object;
}

}  // namespace kubeloop::fake::detail
