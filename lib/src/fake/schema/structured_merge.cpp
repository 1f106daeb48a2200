#include "fake/schema/structured_merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "object/json_diff.hpp"
#include "object/lookup.hpp"

namespace kubeloop::fake::detail {
namespace {

bool merges_by_member(const Schema& schema) {
  return !schema.atomic &&
         (schema.type == Schema::Type::object || schema.type == Schema::Type::any);
}

bool merges_by_item(const Schema& schema) {
  return !schema.atomic && schema.type == Schema::Type::array;
}

const Schema& schema_of_member(const Schema& schema, std::string_view name) {
  const Schema* member = schema.member(name);
  return member != nullptr ? *member : Schema::anything();
}

const Schema& schema_of_step(const Schema& schema, std::string_view step) {
  if (step.starts_with("f:")) return schema_of_member(schema, step.substr(2));
  return schema.element != nullptr ? *schema.element : Schema::anything();
}

std::string step_of_item(const Schema& list, const Json& item) {
  return list.keys.empty() ? FieldSet::value_step(item) : FieldSet::keys_step(list.keys_of(item));
}

/// A list's items by their steps. A write other than an apply may store several with one step.
using ItemsByStep = std::map<std::string, std::vector<const Json*>>;

ItemsByStep items_by_step(const Schema& schema, const Json& list) {
  ItemsByStep found;
  for (const Json& item : lookup::items(list)) found[step_of_item(schema, item)].push_back(&item);
  return found;
}

class ConfigurationChecker {
 public:
  void visit(const Schema& schema, const Json& value) {
    if (value.is_null() || schema.type == Schema::Type::any) return;
    if (const char* wanted = missed_type(schema.type, value)) {
      fail(fmt::format("expected {}, got {}", wanted, std::string_view(to_string(value.kind()))));
    } else if (value.is_object()) {
      visit_members(schema, value.get_object());
    } else if (value.is_array()) {
      visit_items(schema, value.get_array());
    }
  }

  std::vector<std::string> take() { return std::move(problems_); }

 private:
  static const char* missed_type(Schema::Type type, const Json& value) {
    switch (type) {
      case Schema::Type::boolean:
        return value.is_bool() ? nullptr : "boolean";
      case Schema::Type::integer:
      case Schema::Type::number:
        return value.is_number() ? nullptr : "numeric (int or float)";
      case Schema::Type::string:
        return value.is_string() ? nullptr : "string";
      case Schema::Type::array:
        return value.is_array() ? nullptr : "list";
      case Schema::Type::object:
        return value.is_object() ? nullptr : "map";
      default:
        return value.is_primitive() ? nullptr : "any scalar";
    }
  }

  void fail(std::string_view problem) {
    std::string path;
    for (const std::string& step : steps_) path += kubeloop::detail::describe_step(step);
    problems_.push_back(fmt::format("{}: {}", path, problem));
  }

  void visit_members(const Schema& schema, const JsonObject& object) {
    for (const auto& entry : object) {
      steps_.push_back(FieldSet::field_step(entry.key()));
      if (const Schema* member = schema.member(entry.key())) {
        visit(*member, entry.value());
      } else if (!schema.properties.empty()) {
        fail("field not declared in schema");
      }
      steps_.pop_back();
    }
  }

  void visit_items(const Schema& schema, const JsonArray& list) {
    std::set<std::string> seen;
    for (std::size_t index = 0; index < list.size(); ++index) {
      const Json& item = list[index];
      std::string step = schema.atomic ? fmt::format("i:{}", index) : step_of_item(schema, item);
      if (!schema.keys.empty() && !item.is_object()) {
        return fail(fmt::format(
            "element {}: associative list with keys may not have non-map elements", index));
      }
      if (step == "k:{}") {
        return fail(fmt::format(
            "element {}: associative list with keys has an element that omits all key fields {} "
            "(and doesn't have default values for any key fields)",
            index, write_json(JsonArray(schema.keys.begin(), schema.keys.end()))));
      }
      if (!schema.atomic && !seen.insert(step).second) {
        fail("duplicate entries for key " + kubeloop::detail::describe_step(step));
      }
      steps_.push_back(std::move(step));
      visit(*schema.element, item);
      steps_.pop_back();
    }
  }

  std::vector<std::string> steps_;
  std::vector<std::string> problems_;
};

FieldChanges compare_values(const Schema& schema, const Json* before, const Json* after);

void add_changes(FieldChanges& changes, const std::string& step, FieldChanges inner) {
  if (!inner.written.empty()) changes.written.add(step, std::move(inner.written));
  if (!inner.removed.empty()) changes.removed.add(step, std::move(inner.removed));
}

void compare_members(const Schema& schema, const JsonObject& before, const JsonObject& after,
                     FieldChanges& changes) {
  const auto compare = [&](std::string_view key, const Json* was, const Json* is) {
    if (was != nullptr && is != nullptr && *was == *is) return;
    add_changes(changes, FieldSet::field_step(key),
                compare_values(schema_of_member(schema, key), was, is));
  };
  for (const auto& entry : after) {
    compare(entry.key(), before.if_contains(entry.key()), &entry.value());
  }
  for (const auto& entry : before) {
    if (!after.contains(entry.key())) compare(entry.key(), &entry.value(), nullptr);
  }
}

// Items that share a step count as one atomic value.
FieldChanges compare_namesakes(const Schema& element, const std::vector<const Json*>& before,
                               const std::vector<const Json*>& after) {
  const auto same = [](const Json* left, const Json* right) { return *left == *right; };
  if (std::ranges::equal(before, after, same)) return {};
  const Json* was = before.size() == 1 ? before.front() : nullptr;
  const Json* is = after.size() == 1 ? after.front() : nullptr;
  FieldChanges changes;
  if (was != nullptr || is != nullptr) changes = compare_values(element, was, is);
  if (after.size() > 1) changes.written.set_member();
  if (before.size() > 1 && after.size() <= 1) changes.removed.set_member();
  return changes;
}

void compare_items(const Schema& schema, const Json& before, const Json& after,
                   FieldChanges& changes) {
  ItemsByStep was = items_by_step(schema, before);
  const ItemsByStep is = items_by_step(schema, after);
  for (const auto& [step, items] : is) {
    add_changes(changes, step, compare_namesakes(*schema.element, was[step], items));
  }
  for (const auto& [step, items] : was) {
    if (is.contains(step)) continue;
    add_changes(changes, step, compare_namesakes(*schema.element, items, {}));
  }
}

FieldChanges compare_values(const Schema& schema, const Json* before, const Json* after) {
  const Json nothing;
  const Json& was = before != nullptr ? *before : nothing;
  const Json& is = after != nullptr ? *after : nothing;
  FieldChanges changes;
  bool is_leaf = false;
  if (merges_by_member(schema) && !(lookup::members(was).empty() && lookup::members(is).empty())) {
    compare_members(schema, lookup::members(was), lookup::members(is), changes);
    // Where the schema allows anything, an object can give way to another type, or take over.
    is_leaf = !(was.is_object() || was.is_null()) || !(is.is_object() || is.is_null());
  } else if (merges_by_item(schema) && !(lookup::items(was).empty() && lookup::items(is).empty())) {
    compare_items(schema, was, is, changes);
  } else {
    is_leaf = true;
  }
  if (after == nullptr) {
    changes.removed.set_member();
  } else if (before == nullptr || (is_leaf && !kubeloop::detail::same_json(was, is))) {
    changes.written.set_member();
  }
  return changes;
}

/// Merges two lists. The configuration's items take its order, and the others stay as near as they
/// can to the items that they followed.
class ItemMerger {
 public:
  ItemMerger(const Schema& schema, JsonArray live, const JsonArray& wanted)
      : schema_(schema), live_(std::move(live)), wanted_(wanted) {
    for (std::size_t index = 0; index < live_.size(); ++index) {
      live_steps_.push_back(step_of_item(schema, live_[index]));
      const auto [place, is_new] = live_index_.emplace(live_steps_.back(), index);
      if (!is_new) place->second = ambiguous;
    }
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      wanted_steps_.push_back(step_of_item(schema, wanted[index]));
      wanted_index_.emplace(wanted_steps_.back(), index);
    }
  }

  JsonArray merge() {
    std::size_t left = 0;
    while (left < live_.size()) {
      const auto shared = wanted_index_.find(live_steps_[left]);
      if (shared == wanted_index_.end()) {
        merged_.push_back(std::move(live_[left++]));
      } else if (shared->second != next_shared()) {
        ++left;
      } else {
        while (right_ <= shared->second) take_wanted();
        ++left;
      }
    }
    while (right_ < wanted_.size()) take_wanted();
    return std::move(merged_);
  }

 private:
  static constexpr std::size_t ambiguous = std::string::npos;

  // The first item still to be taken from the configuration that the live list has too.
  std::size_t next_shared() {
    shared_ = std::max(shared_, right_);
    while (shared_ < wanted_.size() && !live_index_.contains(wanted_steps_[shared_])) ++shared_;
    return shared_;
  }

  void take_wanted() {
    const auto found = live_index_.find(wanted_steps_[right_]);
    Json item;
    if (found != live_index_.end() && found->second != ambiguous) {
      item = std::move(live_[found->second]);
    }
    merge_configuration(*schema_.element, item, wanted_[right_++]);
    merged_.push_back(std::move(item));
  }

  const Schema& schema_;
  JsonArray live_;
  const JsonArray& wanted_;
  std::vector<std::string> live_steps_;
  std::vector<std::string> wanted_steps_;
  std::map<std::string, std::size_t> live_index_;
  std::map<std::string, std::size_t> wanted_index_;
  std::size_t right_ = 0;
  std::size_t shared_ = 0;
  JsonArray merged_;
};

// Owning anything in a declared field counts as owning the field.
FieldSet with_declared_parents(const Schema& schema, const FieldSet& set) {
  FieldSet result;
  result.set_member(set.is_member());
  for (const auto& [step, subset] : set.children()) {
    FieldSet inner = with_declared_parents(schema_of_step(schema, step), subset);
    if (step.starts_with("f:") && schema.find(std::string_view(step).substr(2)) != nullptr) {
      inner.set_member();
    }
    result.add(step, std::move(inner));
  }
  return result;
}

void remove_fields(const Schema& schema, Json& target, const FieldSet& unwanted) {
  // Whether the value under a step goes. If it stays, it loses what it must.
  const auto goes = [&](const std::string& step, Json& value) {
    const FieldSet* inner = unwanted.find(step);
    if (inner == nullptr) return false;
    if (!inner->is_member()) remove_fields(schema_of_step(schema, step), value, *inner);
    return inner->is_member();
  };
  if (target.is_object() && merges_by_member(schema)) {
    JsonObject& object = target.get_object();
    for (auto* entry = object.begin(); entry != object.end();) {
      const bool gone = goes(FieldSet::field_step(entry->key()), entry->value());
      entry = gone ? object.stable_erase(entry) : entry + 1;
    }
    if (object.empty()) target = nullptr;
  } else if (target.is_array() && merges_by_item(schema)) {
    JsonArray kept;
    for (Json& item : target.get_array()) {
      if (!goes(step_of_item(schema, item), item)) kept.push_back(std::move(item));
    }
    target = kept.empty() ? Json() : Json(std::move(kept));
  }
}

}  // namespace

std::vector<std::string> configuration_problems(const Schema& schema, const Json& configuration) {
  ConfigurationChecker checker;
  checker.visit(schema, configuration);
  return checker.take();
}

FieldSet fields_of(const Schema& schema, const Json& value) {
  FieldSet set;
  if (merges_by_member(schema) && (value.is_object() || value.is_null())) {
    for (const auto& entry : lookup::members(value)) {
      const Json& member = entry.value();
      FieldSet inner = fields_of(schema_of_member(schema, entry.key()), member);
      if (member.is_null() || (member.is_object() && member.get_object().empty()) ||
          schema.find(entry.key()) == nullptr) {
        inner.set_member();
      }
      set.add(FieldSet::field_step(entry.key()), std::move(inner));
    }
  } else if (merges_by_item(schema)) {
    for (const auto& [step, items] : items_by_step(schema, value)) {
      FieldSet inner = items.size() == 1 ? fields_of(*schema.element, *items.front()) : FieldSet();
      inner.set_member();
      set.add(step, std::move(inner));
    }
  } else {
    set.set_member();
  }
  return set;
}

FieldChanges compare_fields(const Schema& schema, const Json& before, const Json& after) {
  return compare_values(schema, &before, &after);
}

void merge_configuration(const Schema& schema, Json& target, const Json& configuration) {
  const bool is_null = configuration.is_null();
  if (merges_by_member(schema) && !lookup::members(target).empty() &&
      (is_null || configuration.is_object())) {
    for (const auto& entry : lookup::members(configuration)) {
      merge_configuration(schema_of_member(schema, entry.key()), target.get_object()[entry.key()],
                          entry.value());
    }
  } else if (merges_by_item(schema) && !lookup::items(target).empty()) {
    target =
        ItemMerger(schema, std::move(target.get_array()), lookup::items(configuration)).merge();
  } else {
    target = configuration;
  }
}

void remove_abandoned(const Schema& schema, Json& target, const FieldSet& before,
                      const FieldSet& owned) {
  FieldSet abandoned = with_declared_parents(schema, before);
  abandoned -= with_declared_parents(schema, owned);
  if (abandoned.empty()) return;
  // A declared field goes too if nothing is left in it that could be owned.
  Json trial = target;
  remove_fields(schema, trial, abandoned);
  FieldSet lost = with_declared_parents(schema, fields_of(schema, target));
  lost -= with_declared_parents(schema, fields_of(schema, trial));
  remove_fields(schema, target, lost & with_declared_parents(schema, before));
}

FieldSet fit_to_schema(const Schema& schema, const FieldSet& set) {
  FieldSet result;
  result.set_member(set.is_member() || schema.atomic);
  if (schema.atomic) return result;
  for (const auto& [step, subset] : set.children()) {
    result.add(step, fit_to_schema(schema_of_step(schema, step), subset));
  }
  return result;
}

}  // namespace kubeloop::fake::detail
