#include "fake/served_resource.hpp"

#include <algorithm>
#include <array>

#include "fake/conversion.hpp"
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

void rename_event_fields(JsonObject& fields, bool to_core) {
  for (const auto& [core, grouped] : renamed_event_fields) {
    Json* found = fields.if_contains(to_core ? grouped : core);
    if (found == nullptr) continue;
    Json value = std::move(*found);
    fields.erase(to_core ? grouped : core);
    fields[to_core ? core : grouped] = std::move(value);
  }
}

}  // namespace

bool ServedResource::allows(std::string_view verb) const {
  return std::ranges::find(verbs, verb) != verbs.end();
}

bool ServedResource::has_subresource(std::string_view name) const {
  return std::ranges::find(subresources, name) != subresources.end();
}

Json ServedResource::convert(Json object, WebhookCalls* calls) const {
  if (!custom) {
    rename_event_fields(object.as_object(), api.group.empty());
  } else if (!conversion_webhook.is_null() && lookup::text(object, "apiVersion") != api_version) {
    if (calls == nullptr) return object;
    object = convert_by_webhook(std::move(object), api_version, conversion_webhook, *calls);
  }
  object.as_object()["apiVersion"] = api_version;
  normalize(kind().schema(), object);
  return object;
}

Stored ServedResource::present(const Stored& stored, WebhookCalls* calls) const {
  if (!stored) return nullptr;
  const bool predates_schema =
      custom && parse_whole_number(MetadataView(*stored).version()).value_or(0) < defined_at;
  if (!predates_schema && lookup::text(*stored, "apiVersion") == api_version) return stored;
  Json object = *stored;
  // A read fills in the defaults of the stored version, not of the one that is asked for.
  if (predates_schema && (conversion_webhook.is_null() ||
                          lookup::text(object, "apiVersion") == storage().api_version)) {
    storage().kind().set_defaults(object);
  }
  return std::make_shared<const Json>(convert(std::move(object), calls));
}

Json ServedResource::to_storage(Json object, WebhookCalls* calls) const {
  if (!stored_as) return object;
  object = stored_as->convert(std::move(object), calls);
  stored_as->kind().set_defaults(object);
  return object;
}

}  // namespace kubeloop::fake::detail
