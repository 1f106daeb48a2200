#include "controller/field_walk.hpp"

#include <ranges>

#include "object/item_finder.hpp"
#include "object/lookup.hpp"

namespace kubeloop::detail {
namespace {

void walk_place(const FieldPlace& place, const Json& wanted, const Json& stored,
                const FieldSet& owned, const FieldVisitor& visit) {
  if (!stored.is_structured() || place.path == "metadata") return;
  for (const auto& member : lookup::members(stored)) {
    walk_place(place.member(member.key()), lookup::at(wanted, member.key()), member.value(), owned,
               visit);
  }
  if (const FieldSet* items = stored.is_array() ? place.in(owned) : nullptr) {
    ItemFinder in_wanted(lookup::items(wanted));
    ItemFinder in_stored(stored.get_array());
    for (const FieldSet::Child& child : items->children()) {
      const ItemKey key(child.step);
      const Json* item = in_wanted.find(key);
      const Json* present = in_stored.find(key);
      if (item == nullptr || present == nullptr) continue;
      walk_place(place.item(present - stored.get_array().data(), child.step), *item, *present,
                 owned, visit);
    }
  }
  if (!place.path.empty()) visit(place, wanted, stored);
}

}  // namespace

FieldPlace FieldPlace::member(std::string_view name) const {
  FieldPlace inner{pointer + '/', path + (path.empty() ? "" : ".") + std::string(name), steps};
  for (const char letter : name) {
    if (letter == '~' || letter == '/') {
      inner.pointer += letter == '~' ? "~0" : "~1";
    } else {
      inner.pointer += letter;
    }
  }
  inner.steps.push_back(FieldSet::field_step(name));
  return inner;
}

FieldPlace FieldPlace::item(std::ptrdiff_t index, std::string step) const {
  FieldPlace inner{pointer + '/' + std::to_string(index), path, steps};
  inner.steps.push_back(std::move(step));
  return inner;
}

FieldSet FieldPlace::as_set() const {
  FieldSet set;
  set.set_member();
  for (const std::string& step : std::views::reverse(steps)) {
    FieldSet outer;
    outer.add(step, std::move(set));
    set = std::move(outer);
  }
  return set;
}

const FieldSet* FieldPlace::in(const FieldSet& fields) const {
  const FieldSet* inner = &fields;
  for (const std::string& step : steps) {
    if (inner != nullptr) inner = inner->find(step);
  }
  return inner;
}

std::string without_indexes(std::string_view path) {
  std::string plain;
  bool inside = false;
  for (const char letter : path) {
    if (!inside && letter != '[') plain += letter;
    inside = letter == '[' || (inside && letter != ']');
  }
  return plain == "<nil>" ? "" : plain;
}

void walk_fields(const Json& configuration, const Json& stored, const FieldSet& owned,
                 const FieldVisitor& visit) {
  walk_place({}, configuration, stored, owned, visit);
}

}  // namespace kubeloop::detail
