#include "fake/kinds/newer_fields.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "object/lookup.hpp"

namespace kubeloop::fake::detail {
namespace {

bool has_value_at(const Json& value, std::span<const std::string_view> path) {
  if (path.empty() || value.is_null()) return !value.is_null();
  const auto has_rest = [&](const Json& inner) { return has_value_at(inner, path.subspan(1)); };
  if (!path.front().empty()) return has_rest(lookup::at(value, path.front()));
  return std::ranges::any_of(lookup::items(value), has_rest) ||
         std::ranges::any_of(lookup::members(value),
                             [&](const auto& entry) { return has_rest(entry.value()); });
}

}  // namespace

NewerFields::NewerFields(const Schema& kind) {
  std::vector<std::string_view> path;
  std::vector<const Schema*> outer;
  find_places(kind, path, outer);
}

void NewerFields::find_places(const Schema& schema, std::vector<std::string_view>& path,
                              std::vector<const Schema*>& outer) {
  // A CRD's schema contains itself.
  if (std::ranges::count(outer, &schema) > 0) return;
  outer.push_back(&schema);
  path.emplace_back();
  if (schema.element != nullptr) find_places(*schema.element, path, outer);
  for (const Schema::Property& property : schema.properties) {
    path.back() = property.name;
    if (property.field == nullptr || property.field->since <= modelled_release) {
      find_places(*property.schema, path, outer);
      continue;
    }
    const std::string_view type = schema.table->name;
    places_.push_back(
        {.path = path,
         .name = fmt::format("{}.{}", type.substr(type.rfind('.') + 1), property.name)});
  }
  path.pop_back();
  outer.pop_back();
}

std::vector<std::string> NewerFields::set_in(const Json& object) const {
  std::vector<std::string> names;
  for (const Place& place : places_) {
    if (has_value_at(object, place.path)) names.push_back(place.name);
  }
  return names;
}

}  // namespace kubeloop::fake::detail
