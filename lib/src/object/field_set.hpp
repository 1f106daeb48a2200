#pragma once

#include <kubeloop/object/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop::detail {

/// A set of places in an object, as managedFields hold them: a tree in which every node may or may
/// not be a member. A step is spelled as in FieldsV1: `f:name` for a field, `k:{"port":80}` for a
/// list item with those keys, and `v:"text"` for an item of a set.
class FieldSet {
 public:
  struct Child;

  static std::string field_step(std::string_view name);
  static std::string keys_step(const JsonObject& keys);
  static std::string value_step(const Json& value);

  /// Reads FieldsV1. Throws DecodeError.
  static FieldSet parse(const Json& fields);
  [[nodiscard]] JsonObject to_json() const;

  /// Whether this place itself is in the set.
  [[nodiscard]] bool is_member() const { return member_; }
  void set_member(bool member = true) { member_ = member; }
  [[nodiscard]] bool empty() const;

  /// Sorted by step. None is empty.
  [[nodiscard]] const std::vector<Child>& children() const { return children_; }
  /// What the set holds at and under a step, or null.
  [[nodiscard]] const FieldSet* find(std::string_view step) const;
  /// Adds to what the set holds under a step.
  void add(std::string step, FieldSet subset);
  /// Removes and returns all that it holds at and under a step.
  FieldSet take(std::string_view step);

  FieldSet& operator|=(const FieldSet& other);
  /// Removes the other's members, but not what lies under them.
  FieldSet& operator-=(const FieldSet& other);
  [[nodiscard]] FieldSet operator&(const FieldSet& other) const;
  bool operator==(const FieldSet& other) const;

  /// Every member, as a server names it in a conflict: `.spec.ports[port=80].name`.
  [[nodiscard]] std::vector<std::string> paths() const;

 private:
  bool member_ = false;
  std::vector<Child> children_;
};

struct FieldSet::Child {
  std::string step;
  FieldSet set;

  bool operator==(const Child&) const = default;
};

/// A step as it is written in a path: `.name`, `[port=80]` or `[="text"]`.
std::string describe_step(std::string_view step);

}  // namespace kubeloop::detail
