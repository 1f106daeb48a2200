#include "controller/emptied_values.hpp"

#include <algorithm>
#include <set>

#include "controller/field_walk.hpp"
#include "object/item_finder.hpp"
#include "object/lookup.hpp"

namespace kubeloop::detail {
namespace {

bool speaks_of_null(const StatusCause& cause) {
  return cause.message.find("must be of type") != std::string::npos &&
         cause.message.ends_with("\"null\"");
}

std::set<std::string> paths_that_refuse_null(const ApiError& refusal) {
  std::set<std::string> paths;
  for (const StatusCause& cause : refusal.status().details->causes) {
    if (speaks_of_null(cause)) paths.insert(without_indexes(cause.field));
  }
  return paths;
}

Json without_children(const Json& value, const FieldSet& fields) {
  if (value.is_object()) {
    JsonObject rest = value.get_object();
    for (const auto& [step, inner] : fields.children())
      rest.erase(std::string_view(step).substr(2));
    return rest;
  }
  ItemFinder items(value.get_array());
  std::set<const Json*> gone;
  for (const auto& [step, inner] : fields.children()) gone.insert(items.find(ItemKey(step)));
  JsonArray rest;
  for (const Json& item : value.get_array()) {
    if (!gone.contains(&item)) rest.push_back(item);
  }
  return rest;
}

}  // namespace

bool is_about_null(const ApiError& refusal) {
  return refusal.is_invalid() && refusal.status().details &&
         std::ranges::any_of(refusal.status().details->causes, &speaks_of_null);
}

std::optional<Patch> emptying_patch(const Json& configuration, const Json& stored,
                                    const FieldOwnership& ownership, const ApiError* refusal) {
  const FieldSet foreign = ownership.foreign();
  const auto refusing =
      refusal != nullptr ? paths_that_refuse_null(*refusal) : std::set<std::string>();
  JsonArray operations;
  const auto replace = [&operations](const std::string& pointer, const Json& value) {
    operations.push_back(JsonObject{{"op", "replace"}, {"path", pointer}, {"value", value}});
  };
  const auto look = [&](const FieldPlace& place, const Json& wanted, const Json& present) {
    const bool is_meant = refusal == nullptr
                              ? wanted == JsonArray()
                              : lookup::members(wanted).empty() && lookup::items(wanted).empty() &&
                                    refusing.contains(place.path);
    const FieldSet* ours = is_meant ? place.in(ownership.applied()) : nullptr;
    if (ours == nullptr || ours->children().empty()) return;
    const FieldSet* theirs = place.in(foreign);
    if (theirs != nullptr && !theirs->children().empty()) return;
    replace(place.pointer, without_children(present, *ours));
  };
  walk_fields(configuration, stored, ownership.applied(), look);
  if (operations.empty()) return std::nullopt;
  replace("/metadata/resourceVersion", lookup::at(stored, "metadata", "resourceVersion"));
  return Patch::json(operations);
}

}  // namespace kubeloop::detail
