#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <kubeloop/base/error.hpp>
#include <kubeloop/object/meta.hpp>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kubeloop {

/// A test of labels: every term must hold. It is always valid, since whatever makes one throws
/// InvalidArgument for a key or a value that no label can have.
class Selector {
 public:
  /// `k=v` is `in` with one value and `k!=v` is `not_in`, which also holds when the key is absent.
  enum class Operator : std::uint8_t { exists, absent, in, not_in, greater, less };

  /// One test of one label: `op` says how the label `key` must relate to `values`.
  struct Term {
    std::string key{};
    Operator op{};
    /// None for `exists` and `absent`, and one integer for `greater` and `less`.
    std::vector<std::string> values{};

    /// Whether the term holds for this value of its key, or for the key's absence.
    [[nodiscard]] bool matches(std::optional<std::string_view> value) const;
    bool operator==(const Term& other) const = default;
  };

  /// Matches everything.
  Selector() = default;
  /// As `parse`. Put text from outside the program in a map instead, where it stays a value.
  Selector(const char* text) : Selector(parse(text)) {}
  Selector(std::nullptr_t) = delete;
  /// Matches what has all of these labels.
  Selector(const std::map<std::string, std::string>& labels);
  Selector(std::initializer_list<std::pair<const std::string, std::string>> labels);
  /// Matches what the selector of a spec, such as a Deployment's, does.
  explicit Selector(const LabelSelector& selector);
  /// An absent selector matches nothing, and an empty one everything.
  explicit Selector(const Box<LabelSelector>& selector);
  explicit Selector(const std::optional<LabelSelector>& selector);

  /// Reads terms joined by commas: `k`, `!k`, `k=v`, `k==v`, `k!=v`, `k in (a,b)`, `k notin (a,b)`,
  /// `k>1` and `k<1`.
  static Selector parse(std::string_view text);
  /// Matches what passes all of the terms. Their order and any repeats make no difference.
  static Selector from_terms(std::vector<Term> terms);
  /// The same as a default Selector, for code that is to say so.
  static Selector everything() { return {}; }
  /// Two terms that contradict each other, so it matches nothing on a server too.
  static Selector nothing();

  /// Whether an object with these labels passes every term.
  [[nodiscard]] bool matches(const std::map<std::string, std::string>& labels) const;
  /// For labels that are kept elsewhere: `lookup(key)` gives an optional string or string_view.
  template <std::invocable<const std::string&> Lookup>
  [[nodiscard]] bool matches(const Lookup& lookup) const {
    return std::ranges::all_of(terms_,
                               [&](const Term& term) { return term.matches(lookup(term.key)); });
  }

  /// Whether it has no terms, and so matches everything.
  [[nodiscard]] bool empty() const { return terms_.empty(); }
  /// Sorted, as are their values, with nothing repeated.
  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }
  /// The same text for the same terms, however they were written.
  [[nodiscard]] std::string to_string() const;
  /// Throws InvalidArgument for `>` and `<`, which the struct cannot say.
  [[nodiscard]] LabelSelector to_label_selector() const;

  bool operator==(const Selector& other) const = default;
  /// Matches what both match.
  friend Selector operator&(Selector left, const Selector& right);
  /// Writes `to_string`.
  friend std::ostream& operator<<(std::ostream& out, const Selector& selector);

 private:
  std::vector<Term> terms_;
};

/// A test of fields, such as `spec.nodeName=a,status.phase!=Failed`: every term must hold. A server
/// allows `metadata.name`, `metadata.namespace` and a few more for each kind. Whatever makes one
/// throws InvalidArgument if it is malformed.
class FieldSelector {
 public:
  /// The `field`, such as "spec.nodeName", must equal `value`, or differ from it if `negated`.
  struct Term {
    std::string field{};
    std::string value{};
    bool negated{};

    bool operator==(const Term& other) const = default;
  };

  /// Matches everything.
  FieldSelector() = default;
  /// As `parse`. Pass text from outside the program to `equals` instead, where it stays a value.
  FieldSelector(const char* text) : FieldSelector(parse(text)) {}
  FieldSelector(std::nullptr_t) = delete;

  /// Reads `f=v`, `f==v` and `f!=v`, joined by commas. In a value, a backslash goes before each
  /// comma, equals sign and backslash.
  static FieldSelector parse(std::string_view text);
  /// `equals` and `not_equals` make one term. The value may be any text, and needs no escapes.
  static FieldSelector equals(std::string field, std::string value);
  static FieldSelector not_equals(std::string field, std::string value);

  /// `lookup(field)` gives the field's value as text, which is empty if the field is absent.
  template <std::invocable<const std::string&> Lookup>
  [[nodiscard]] bool matches(const Lookup& lookup) const {
    return std::ranges::all_of(terms_, [&](const Term& term) {
      return (lookup(term.field) == term.value) != term.negated;
    });
  }

  /// Whether it has no terms, and so matches everything.
  [[nodiscard]] bool empty() const { return terms_.empty(); }
  /// Sorted, with none repeated.
  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }
  /// The text that a server takes, and that `parse` reads back.
  [[nodiscard]] std::string to_string() const;

  bool operator==(const FieldSelector& other) const = default;
  /// Matches what both match.
  friend FieldSelector operator&(FieldSelector left, const FieldSelector& right);
  /// Writes `to_string`.
  friend std::ostream& operator<<(std::ostream& out, const FieldSelector& selector);

 private:
  static FieldSelector from_terms(std::vector<Term> terms);

  std::vector<Term> terms_;
};

}  // namespace kubeloop
