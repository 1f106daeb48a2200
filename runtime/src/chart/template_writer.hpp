// Turns what a model gives for each choice of values into one Helm template that gives the same.
#pragma once

#include <kubeloop/object/json.hpp>

#include "chart/conditions.hpp"

namespace kubeloop::detail::chart {

/// Text that the model was given in place of a value. Its expression must give text that needs no
/// escape between double quotes.
struct Placeholder {
  std::string text{};
  std::string expression{};
  /// If set, an item of a list that has the text is repeated, with the variable `expression` set
  /// to each element of this expression.
  std::string list{};
};

/// The objects for one choice of values.
struct Outcome {
  Answers answers{};
  JsonArray objects{};
};

/// These go into an Outcome where values supply more than a piece of text.
namespace from_values {
/// The output of the expression, which is YAML on one line.
Json scalar(const std::string& expression);
/// The value of a field, which is left out if the expression is empty.
Json field(const std::string& expression);
/// As an item of a list, or under any key of a map: the further ones that the expression holds.
Json more(const std::string& expression);
/// As an item of a list: the further ones that a named template prints.
Json included(const std::string& name);
}  // namespace from_values

/// Whether YAML forbids a character outside an escape, or may take it for the end of a line.
bool is_yaml_special(char32_t code);

/// A YAML string on one line, in which Helm finds nothing to expand or to remove.
std::string literal_scalar(std::string_view text);

struct TemplateWriter {
  /// What each bit of the answers says, as a Helm expression.
  std::vector<std::string> questions{};
  std::vector<Placeholder> placeholders{};

  /// For values with the answers of an outcome, the template prints its objects. No other answers
  /// may occur. Empty if there are no objects.
  [[nodiscard]] std::string write(const std::vector<Outcome>& outcomes) const;
};

}  // namespace kubeloop::detail::chart
