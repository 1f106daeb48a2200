// The options of KUBELOOP_FIELDS and KUBELOOP_RESOURCE. They chain, in any order.
#pragma once

#include <initializer_list>
#include <kubeloop/object/detail/schema_notes.hpp>
#include <utility>

namespace kubeloop {

/// A CEL rule with more than a fixed message:
///
///     .rule({.cel = "self.min <= self.max", .field_path = ".min"})
struct CelRule {
  /// The type of the cause that a client gets.
  enum class Reason : std::uint8_t { invalid, forbidden, required, duplicate };

  /// The expression, which must be true of `self`.
  std::string_view cel{};
  /// What the sender reads if it is not. Empty leaves that to the server, which quotes the rule.
  std::string_view message{};
  /// CEL that gives the message. If it fails, or gives an empty one, `message` is used.
  std::string_view message_expression{};
  /// What a client sees as the type of the failure.
  Reason reason = Reason::invalid;
  /// The field that is blamed, as a path of JSON names from `self`, such as ".limits.cpu".
  std::string_view field_path{};
  /// The rule also runs when there is no old value, and `oldSelf` is a CEL optional.
  bool optional_old_self = false;
};

namespace detail {

struct OptionsAccess;

/// Takes the place of a member's FieldOptions, so that no option can follow.
template <class Member>
struct Embedded {};

constexpr void note_rule(SchemaNotes& notes, const CelRule& rule, int depth) {
  using Kind = SchemaNote::Kind;
  notes.push_back({.kind = Kind::rule, .name = rule.message, .text = rule.cel, .depth = depth});
  const auto member = [&](bool wanted, std::string_view name, std::string_view text) {
    if (!wanted) return;
    notes.push_back({.kind = Kind::rule_member, .name = name, .text = text, .depth = depth});
  };
  member(!rule.message_expression.empty(), "messageExpression", rule.message_expression);
  member(rule.reason == CelRule::Reason::forbidden, "reason", "FieldValueForbidden");
  member(rule.reason == CelRule::Reason::required, "reason", "FieldValueRequired");
  member(rule.reason == CelRule::Reason::duplicate, "reason", "FieldValueDuplicate");
  member(!rule.field_path.empty(), "fieldPath", rule.field_path);
  member(rule.optional_old_self, "optionalOldSelf", {});
}

}  // namespace detail

/// An option for numbers or strings, given to a list or map, applies to its elements. One that
/// cannot fit `Member` does not compile. Only servers enforce the rules: the codecs do not.
template <class Member>
class FieldOptions {
 public:
  /// KUBELOOP_FIELDS makes one for each member, and appends the options that you give.
  constexpr explicit FieldOptions(std::string_view json_name) { name(json_name); }

  /// The name in JSON, where camelCase gives the wrong one.
  constexpr FieldOptions& name(std::string_view json_name) {
    field_.name = json_name;
    return *this;
  }
  /// The member is a struct whose fields stand directly in this one's JSON, with their own options.
  /// It takes no other option.
  constexpr detail::Embedded<Member> embedded() && { return {}; }
  constexpr detail::Embedded<Member> embedded() & {
    static_assert(sizeof(Member) == 0, "embedded() takes no other option: give them to its fields");
    return {};
  }
  /// The CRD demands the field.
  constexpr FieldOptions& required() {
    field_.mandatory = true;
    return *this;
  }
  /// The member's strings hold raw bytes, which travel as base64.
  constexpr FieldOptions& base64() {
    static_assert(holds_text, "base64() is for a std::string");
    field_.base64 = true;
    return *this;
  }
  /// For `kubectl explain`.
  constexpr FieldOptions& description(std::string_view text) {
    return add({.kind = Kind::text, .name = "description", .text = text});
  }
  /// The initial value is the schema's default even if it is zero, empty, or a struct as it comes.
  constexpr FieldOptions& defaulted() { return add({.kind = Kind::defaulted}); }
  /// The field stays as it was created: it cannot be changed, added or removed, by itself or with
  /// a struct that holds it. In an element of a list or map, that lasts as long as the element.
  constexpr FieldOptions& immutable() { return add({.kind = Kind::immutable}); }
  /// The same, but a field that is absent or zero may still be set.
  constexpr FieldOptions& immutable_once_set() { return add({.kind = Kind::immutable_once_set}); }

  /// `minimum` and `maximum` bound a number, and allow the bound itself.
  template <class Number>
  constexpr FieldOptions& minimum(Number least) {
    return number("minimum", least);
  }
  template <class Number>
  constexpr FieldOptions& maximum(Number most) {
    return number("maximum", most);
  }
  /// `greater_than` and `less_than` bound a number, and refuse the bound itself.
  template <class Number>
  constexpr FieldOptions& greater_than(Number bound) {
    return minimum(bound).add_to_leaf({.kind = Kind::flag, .name = "exclusiveMinimum"});
  }
  template <class Number>
  constexpr FieldOptions& less_than(Number bound) {
    return maximum(bound).add_to_leaf({.kind = Kind::flag, .name = "exclusiveMaximum"});
  }
  /// The number must be divisible by `factor`.
  template <class Number>
  constexpr FieldOptions& multiple_of(Number factor) {
    return number("multipleOf", factor);
  }

  /// The only strings allowed.
  constexpr FieldOptions& one_of(std::initializer_list<std::string_view> values) {
    static_assert(holds_text, "one_of() is for a std::string");
    for (const std::string_view value : values) add_to_leaf({.kind = Kind::choice, .text = value});
    return *this;
  }
  /// `min_length` and `max_length` bound the length of a string, in characters.
  constexpr FieldOptions& min_length(std::uint32_t least) { return length("minLength", least); }
  constexpr FieldOptions& max_length(std::uint32_t most) { return length("maxLength", most); }
  /// A regular expression that the string must match, in RE2's syntax. It may match anywhere,
  /// unless it has ^ and $.
  constexpr FieldOptions& pattern(std::string_view expression) {
    static_assert(may_hold_text, "pattern() is for a std::string or an IntOrString");
    return add_to_leaf({.kind = Kind::text, .name = "pattern", .text = expression});
  }
  /// A format that Kubernetes checks, such as "uri", "hostname", "ipv4", "cidr" or "uuid".
  constexpr FieldOptions& format(std::string_view format_name) {
    static_assert(holds_text, "format() is for a std::string");
    return add_to_leaf({.kind = Kind::text, .name = "format", .text = format_name});
  }

  /// `min_items` and `max_items` bound the size of a list or a map.
  constexpr FieldOptions& min_items(std::uint32_t least) {
    return size(Layers::is_list ? "minItems" : "minProperties", least);
  }
  constexpr FieldOptions& max_items(std::uint32_t most) {
    return size(Layers::is_list ? "maxItems" : "maxProperties", most);
  }

  /// A CEL expression that must be true of the field, which it calls `self`. It may be repeated.
  constexpr FieldOptions& rule(std::string_view cel, std::string_view message = {}) {
    return rule(CelRule{.cel = cel, .message = message});
  }
  constexpr FieldOptions& rule(const CelRule& whole) {
    detail::note_rule(notes_, whole, 0);
    return *this;
  }
  /// The same for each element of a list or a map.
  constexpr FieldOptions& item_rule(std::string_view cel, std::string_view message = {}) {
    return item_rule(CelRule{.cel = cel, .message = message});
  }
  constexpr FieldOptions& item_rule(const CelRule& whole) {
    static_assert(Layers::depth > 0, "item_rule() is for a std::vector or a std::map");
    detail::note_rule(notes_, whole, 1);
    return *this;
  }

  /// Items are told apart by these fields, whose JSON names are separated by commas. So several
  /// managers can each apply their own items, and a server refuses duplicates.
  constexpr FieldOptions& merge_keys(const char* json_names) {
    static_assert(Layers::is_list && detail::is_plain_struct<typename Layers::Element>,
                  "merge_keys() is for a std::vector of structs");
    field_.merge = detail::Merge::by_keys;
    field_.merge_keys = json_names;
    return *this;
  }
  /// The same for a list of scalars.
  constexpr FieldOptions& as_set() {
    static_assert(Layers::is_list && std::same_as<typename Layers::Element, Leaf> &&
                      (may_hold_text || std::is_arithmetic_v<Leaf> || std::is_enum_v<Leaf>),
                  "as_set() is for a std::vector of strings, numbers or enumerations");
    field_.merge = detail::Merge::set;
    return *this;
  }
  /// An apply replaces the whole value, which has one manager.
  constexpr FieldOptions& atomic() {
    static_assert(Layers::depth > 0 || detail::is_plain_struct<Leaf>,
                  "atomic() is for a std::vector, a std::map or a struct");
    field_.merge = detail::Merge::atomic;
    return *this;
  }

 private:
  friend struct detail::OptionsAccess;
  using Kind = detail::SchemaNote::Kind;
  using Layers = detail::Layers<Member>;
  using Leaf = typename Layers::Leaf;
  static constexpr bool holds_text = std::same_as<Leaf, std::string>;
  static constexpr bool may_hold_text = holds_text || std::same_as<Leaf, IntOrString>;

  constexpr FieldOptions& add(const detail::SchemaNote& note) {
    notes_.push_back(note);
    return *this;
  }
  constexpr FieldOptions& add_to_leaf(detail::SchemaNote note) {
    note.depth = Layers::depth;
    return add(note);
  }
  template <class Number>
  constexpr FieldOptions& number(std::string_view keyword, Number value) {
    static_assert(std::is_arithmetic_v<Leaf> && !std::same_as<Leaf, bool>,
                  "minimum(), maximum(), greater_than(), less_than() and multiple_of() are for "
                  "numbers. A string has min_length(), and a list or map min_items().");
    static_assert(std::is_integral_v<Number> || !std::is_integral_v<Leaf>,
                  "the bound of an integer must be an integer");
    if constexpr (std::is_integral_v<Number>) {
      return add_to_leaf(
          {.kind = Kind::integer, .name = keyword, .integer = static_cast<std::int64_t>(value)});
    } else {
      return add_to_leaf({.kind = Kind::real, .name = keyword, .real = value});
    }
  }
  constexpr FieldOptions& length(std::string_view keyword, std::uint32_t count) {
    static_assert(may_hold_text,
                  "min_length() and max_length() are for a std::string or an IntOrString");
    return add_to_leaf({.kind = Kind::integer, .name = keyword, .integer = count});
  }
  constexpr FieldOptions& size(std::string_view keyword, std::uint32_t count) {
    static_assert(Layers::depth > 0,
                  "min_items() and max_items() are for a std::vector or a std::map");
    return add({.kind = Kind::integer, .name = keyword, .integer = count});
  }

  detail::Field field_{.presence = detail::Presence::always};
  detail::SchemaNotes notes_;
};

/// Paths are JSON paths from the object's root, such as ".spec.replicas". `crd_for` throws
/// InvalidArgument for one that leads to no fitting field.
class ResourceOptions {
 public:
  /// KUBELOOP_RESOURCE makes one, and appends the options that you give.
  constexpr explicit ResourceOptions(std::string_view kind_name) { kind(kind_name); }

  /// The kind, where it is not the struct's name.
  constexpr ResourceOptions& kind(std::string_view kind_name) {
    kind_.kind = kind_name;
    return *this;
  }
  /// Its objects are in no namespace. By default a resource is namespaced.
  constexpr ResourceOptions& cluster_scoped() {
    kind_.scope = Scope::cluster;
    return *this;
  }
  /// For kubectl, separated by commas.
  constexpr ResourceOptions& short_names(std::string_view names) {
    kind_.short_names = names;
    return *this;
  }
  /// For kubectl, separated by commas.
  constexpr ResourceOptions& categories(std::string_view names) {
    kind_.categories = names;
    return *this;
  }
  /// For `kubectl explain`.
  constexpr ResourceOptions& description(std::string_view text) {
    return add({.kind = Kind::text, .name = "description", .text = text});
  }
  /// A CEL expression that must be true of the whole object. It may be repeated.
  constexpr ResourceOptions& rule(std::string_view cel, std::string_view message = {}) {
    return rule(CelRule{.cel = cel, .message = message});
  }
  constexpr ResourceOptions& rule(const CelRule& whole) {
    detail::note_rule(notes_, whole, 0);
    return *this;
  }

  /// One more column for `kubectl get`. Its type is that of the field.
  constexpr ResourceOptions& column(std::string_view heading, std::string_view path) {
    return add({.kind = Kind::column, .name = heading, .text = path});
  }
  /// A column that only `-o wide` shows.
  constexpr ResourceOptions& wide_column(std::string_view heading, std::string_view path) {
    return add({.kind = Kind::column, .name = heading, .text = path, .integer = 1});
  }
  /// Field selectors may name this field.
  constexpr ResourceOptions& selectable(std::string_view path) {
    return add({.kind = Kind::selectable, .text = path});
  }
  /// Turns on the scale subresource. An autoscaler also needs a string that selects the Pods.
  constexpr ResourceOptions& scale(std::string_view spec_replicas_path,
                                   std::string_view status_replicas_path,
                                   std::string_view selector_path = {}) {
    kind_.subresources = "scale";
    add({.kind = Kind::scale, .name = "specReplicasPath", .text = spec_replicas_path});
    add({.kind = Kind::scale, .name = "statusReplicasPath", .text = status_replicas_path});
    if (selector_path.empty()) return *this;
    return add({.kind = Kind::scale, .name = "labelSelectorPath", .text = selector_path});
  }

  /// Of several versions, the one in which objects are stored.
  constexpr ResourceOptions& storage() {
    kind_.storage = true;
    return *this;
  }
  /// Requests for this version get a warning: this one, or else the server's own.
  constexpr ResourceOptions& deprecated(std::string_view warning = {}) {
    return add({.kind = Kind::deprecated, .text = warning});
  }
  /// The CRD still lists this version, but it can no longer be requested.
  constexpr ResourceOptions& unserved() { return add({.kind = Kind::unserved}); }

 private:
  friend struct detail::OptionsAccess;
  using Kind = detail::SchemaNote::Kind;

  constexpr ResourceOptions& add(const detail::SchemaNote& note) {
    notes_.push_back(note);
    return *this;
  }

  detail::KindTable kind_;
  detail::SchemaNotes notes_;
};

}  // namespace kubeloop
