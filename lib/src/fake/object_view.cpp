#include "fake/object_view.hpp"

#include <algorithm>

namespace kubeloop::fake::detail {

bool JsonView::holds(std::string_view wanted) const {
  return std::ranges::any_of(items(), [&](JsonView item) { return item.text() == wanted; });
}

JsonObject& section_of(Json& object, std::string_view key) {
  Json& section = object.as_object()[key];
  return section.is_object() ? section.get_object() : section.emplace_object();
}

void put_or_erase(JsonObject& object, std::string_view key, Json value) {
  if (value.is_null() || (value.is_array() && value.get_array().empty())) {
    object.erase(key);
  } else {
    object[key] = std::move(value);
  }
}

void set_finalizer(JsonObject& section, std::string_view name, bool wanted) {
  const JsonView present(section.if_contains("finalizers"));
  if (present.holds(name) == wanted) return;
  JsonArray finalizers;
  for (const Json& finalizer : present.items()) {
    if (JsonView(finalizer).text() != name) finalizers.push_back(finalizer);
  }
  if (wanted) finalizers.emplace_back(name);
  put_or_erase(section, "finalizers", std::move(finalizers));
}

void put_condition(Json& object, const StatusCondition& condition, Time now) {
  Json& list = section_of(object, "status")["conditions"];
  JsonArray& conditions = list.is_array() ? list.get_array() : list.emplace_array();
  auto* found = std::ranges::find(conditions, condition.type,
                                  [](JsonView entry) { return entry["type"].text(); });
  Json& entry = found == conditions.end() ? conditions.emplace_back(JsonObject()) : *found;
  const std::string_view status = condition.status ? "True" : "False";
  const bool moved = JsonView(entry)["status"].text() != status;
  JsonObject& fields = entry.as_object();
  fields["type"] = condition.type;
  fields["status"] = status;
  if (moved) fields["lastTransitionTime"] = now.to_string();
  put_or_erase(fields, "reason", condition.reason.empty() ? Json() : Json(condition.reason));
  put_or_erase(fields, "message", condition.message.empty() ? Json() : Json(condition.message));
}

JsonView condition_in(const Json& object, std::string_view type) {
  for (const JsonView entry : JsonView(object)["status"]["conditions"].items()) {
    if (entry["type"].text() == type) return entry;
  }
  return nullptr;
}

}  // namespace kubeloop::fake::detail
