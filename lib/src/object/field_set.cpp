#include "object/field_set.hpp"

#include <algorithm>
#include <iterator>

#include "base/quote.hpp"
#include "object/json_text.hpp"

namespace kubeloop::detail {
namespace {

// Equal values get equal text, in whatever order their keys came.
void append_step_object(std::string& out, const JsonObject& object);

void append_step_value(std::string& out, const Json& value) {
  if (value.is_string()) {
    append_json_string(out, value.get_string());
  } else if (value.is_object()) {
    append_step_object(out, value.get_object());
  } else if (value.is_array()) {
    out += '[';
    for (const Json& item : value.get_array()) {
      if (&item != value.get_array().data()) out += ',';
      append_step_value(out, item);
    }
    out += ']';
  } else {
    out += write_json(value);
  }
}

void append_step_object(std::string& out, const JsonObject& object) {
  std::vector<const JsonObject::value_type*> entries;
  entries.reserve(object.size());
  for (const auto& entry : object) entries.push_back(&entry);
  std::ranges::sort(entries, {}, [](const auto* entry) { return std::string_view(entry->key()); });
  out += '{';
  for (const auto* entry : entries) {
    if (entry != entries.front()) out += ',';
    append_json_string(out, entry->key());
    out += ':';
    append_step_value(out, entry->value());
  }
  out += '}';
}

std::string canonical_step(std::string_view step) {
  if (step.starts_with("f:") || step.starts_with("i:")) return std::string(step);
  if (step.starts_with("v:")) return FieldSet::value_step(parse_json(step.substr(2)));
  if (step.starts_with("k:")) {
    const Json keys = parse_json(step.substr(2));
    if (keys.is_object()) return FieldSet::keys_step(keys.get_object());
  }
  throw DecodeError("cannot read managed fields: " + quote(step) + " names no field or item");
}

template <class Children>
auto place_of_step(Children& children, std::string_view step) {
  return std::lower_bound(
      children.begin(), children.end(), step,
      [](const FieldSet::Child& child, std::string_view wanted) { return child.step < wanted; });
}

void collect_member_paths(const FieldSet& set, const std::string& prefix,
                          std::vector<std::string>& paths) {
  for (const auto& [step, subset] : set.children()) {
    if (subset.is_member()) paths.push_back(prefix + describe_step(step));
  }
  for (const auto& [step, subset] : set.children()) {
    if (subset.children().empty()) continue;
    collect_member_paths(subset, prefix + describe_step(step), paths);
  }
}

}  // namespace

std::string FieldSet::field_step(std::string_view name) { return std::string("f:").append(name); }

std::string FieldSet::keys_step(const JsonObject& keys) {
  std::string step = "k:";
  append_step_object(step, keys);
  return step;
}

std::string FieldSet::value_step(const Json& value) {
  std::string step = "v:";
  append_step_value(step, value);
  return step;
}

FieldSet FieldSet::parse(const Json& fields) {
  if (!fields.is_object()) throw DecodeError("cannot read managed fields: expected an object");
  FieldSet set;
  std::vector<Child> read;
  read.reserve(fields.get_object().size());
  for (const auto& entry : fields.get_object()) {
    if (entry.key() == ".") {
      set.member_ = true;
      continue;
    }
    FieldSet subset = parse(entry.value());
    if (subset.children_.empty()) subset.member_ = true;
    read.push_back({.step = canonical_step(entry.key()), .set = std::move(subset)});
  }
  // Each is then added at the end.
  std::ranges::sort(read, {}, &Child::step);
  set.children_.reserve(read.size());
  for (Child& child : read) set.add(std::move(child.step), std::move(child.set));
  return set;
}

JsonObject FieldSet::to_json() const {
  JsonObject object;
  if (children_.empty()) return object;
  object.reserve(children_.size() + 1);
  if (member_) object.emplace(".", JsonObject());
  for (const auto& [step, subset] : children_) object.emplace(step, subset.to_json());
  return object;
}

bool FieldSet::empty() const { return !member_ && children_.empty(); }

const FieldSet* FieldSet::find(std::string_view step) const {
  const auto place = place_of_step(children_, step);
  return place != children_.end() && place->step == step ? &place->set : nullptr;
}

void FieldSet::add(std::string step, FieldSet subset) {
  if (subset.empty()) return;
  const auto place = place_of_step(children_, step);
  if (place != children_.end() && place->step == step) {
    place->set |= subset;
  } else {
    children_.insert(place, Child{.step = std::move(step), .set = std::move(subset)});
  }
}

FieldSet FieldSet::take(std::string_view step) {
  const auto place = place_of_step(children_, step);
  if (place == children_.end() || place->step != step) return {};
  FieldSet subset = std::move(place->set);
  children_.erase(place);
  return subset;
}

FieldSet& FieldSet::operator|=(const FieldSet& other) {
  member_ = member_ || other.member_;
  std::vector<Child> added;
  for (const Child& child : other.children_) {
    const auto place = place_of_step(children_, child.step);
    if (place != children_.end() && place->step == child.step) {
      place->set |= child.set;
    } else {
      added.push_back(child);
    }
  }
  if (added.empty()) return *this;
  std::vector<Child> all;
  all.reserve(children_.size() + added.size());
  std::merge(std::make_move_iterator(children_.begin()), std::make_move_iterator(children_.end()),
             std::make_move_iterator(added.begin()), std::make_move_iterator(added.end()),
             std::back_inserter(all),
             [](const Child& left, const Child& right) { return left.step < right.step; });
  children_ = std::move(all);
  return *this;
}

FieldSet& FieldSet::operator-=(const FieldSet& other) {
  member_ = member_ && !other.member_;
  for (auto& [step, subset] : children_) {
    if (const FieldSet* unwanted = other.find(step)) subset -= *unwanted;
  }
  std::erase_if(children_, [](const Child& child) { return child.set.empty(); });
  return *this;
}

FieldSet FieldSet::operator&(const FieldSet& other) const {
  FieldSet both;
  both.member_ = member_ && other.member_;
  for (const auto& [step, subset] : children_) {
    if (const FieldSet* theirs = other.find(step)) both.add(step, subset & *theirs);
  }
  return both;
}

bool FieldSet::operator==(const FieldSet& other) const = default;

std::vector<std::string> FieldSet::paths() const {
  std::vector<std::string> found;
  collect_member_paths(*this, "", found);
  return found;
}

std::string describe_step(std::string_view step) {
  const std::string rest(step.substr(2));
  if (step.starts_with("f:")) return '.' + rest;
  if (step.starts_with("v:")) return "[=" + rest + ']';
  if (step.starts_with("i:")) return '[' + rest + ']';
  const Json keys = parse_json(rest);
  std::string text = "[";
  for (const auto& entry : keys.as_object()) {
    if (text.size() > 1) text += ',';
    text.append(entry.key()).append("=").append(write_json(entry.value()));
  }
  return text + ']';
}

}  // namespace kubeloop::detail
