#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <charconv>
#include <kubeloop/object/selector.hpp>
#include <ostream>
#include <tuple>

#include "base/quote.hpp"
#include "object/names.hpp"

namespace kubeloop {
namespace {

using LabelOperator = Selector::Operator;

std::optional<std::int64_t> label_as_integer(std::string_view text) {
  std::int64_t number = 0;
  const char* end = text.data() + text.size();
  const auto read = std::from_chars(text.data(), end, number);
  if (read.ec != std::errc{} || read.ptr != end) return std::nullopt;
  return number;
}

std::optional<std::string_view> label_values_problem(const Selector::Term& term) {
  if (term.op == LabelOperator::exists || term.op == LabelOperator::absent) {
    if (!term.values.empty()) return "tests only for the key, so it takes no values";
  } else if (term.op == LabelOperator::in || term.op == LabelOperator::not_in) {
    if (term.values.empty()) return "needs at least one value";
  } else if (term.values.size() != 1 || !label_as_integer(term.values.front())) {
    return "compares with > or <, so it needs one integer";
  }
  return std::nullopt;
}

void check_label_term(const Selector::Term& term) {
  if (const auto problem = detail::label_key_problem(term.key)) {
    throw InvalidArgument(
        fmt::format("invalid label selector: the key {} {}", detail::quote(term.key), *problem));
  }
  if (const auto problem = label_values_problem(term)) {
    throw InvalidArgument(
        fmt::format("invalid label selector: the term for \"{}\" {}", term.key, *problem));
  }
  for (const auto& value : term.values) {
    if (const auto problem = detail::label_value_problem(value)) {
      throw InvalidArgument(fmt::format("invalid label selector: the value {} of \"{}\" {}",
                                        detail::quote(value), term.key, *problem));
    }
  }
}

std::string label_term_text(const Selector::Term& term) {
  const auto values = fmt::to_string(fmt::join(term.values, ","));
  const bool single = term.values.size() == 1;
  switch (term.op) {
    case LabelOperator::exists:
      break;
    case LabelOperator::absent:
      return '!' + term.key;
    case LabelOperator::in:
      return term.key + (single ? "=" + values : " in (" + values + ')');
    case LabelOperator::not_in:
      return term.key + (single ? "!=" + values : " notin (" + values + ')');
    case LabelOperator::greater:
      return term.key + '>' + values;
    case LabelOperator::less:
      return term.key + '<' + values;
  }
  return term.key;
}

class LabelSelectorReader {
 public:
  explicit LabelSelectorReader(std::string_view text) : text_(text), rest_(text) { advance(0); }

  std::vector<Selector::Term> read() {
    std::vector<Selector::Term> terms;
    while (!rest_.empty()) {
      if (!terms.empty() && !take(",")) fail("a comma");
      terms.push_back(read_term());
    }
    return terms;
  }

 private:
  Selector::Term read_term() {
    const bool absent = take("!");
    Selector::Term term{.key = std::string{take_word()},
                        .op = absent ? LabelOperator::absent : LabelOperator::exists};
    if (term.key.empty()) fail("a key");
    if (absent || rest_.empty() || rest_.starts_with(',')) return term;

    if (const auto comparison = take_comparison()) {
      term.op = *comparison;
      term.values.emplace_back(take_word());
      return term;
    }
    if (next_word() != "in" && next_word() != "notin") fail("=, !=, in, notin, > or <");
    term.op = take_word() == "in" ? LabelOperator::in : LabelOperator::not_in;
    if (!take("(")) fail("(");
    term.values.emplace_back(take_word());
    while (take(",")) term.values.emplace_back(take_word());
    if (!take(")")) fail("a comma or )");
    return term;
  }

  std::optional<LabelOperator> take_comparison() {
    if (take("==") || take("=")) return LabelOperator::in;
    if (take("!=")) return LabelOperator::not_in;
    if (take(">")) return LabelOperator::greater;
    if (take("<")) return LabelOperator::less;
    return std::nullopt;
  }

  [[nodiscard]] std::string_view next_word() const {
    return rest_.substr(0, rest_.find_first_of(" \t\r\n=!(),<>"));
  }

  std::string_view take_word() {
    const auto word = next_word();
    advance(word.size());
    return word;
  }

  bool take(std::string_view symbol) {
    if (!rest_.starts_with(symbol)) return false;
    advance(symbol.size());
    return true;
  }

  void advance(std::size_t size) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n", size), rest_.size()));
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw InvalidArgument(fmt::format("invalid label selector {}: expected {} at {}",
                                      detail::quote(text_), expected,
                                      rest_.empty() ? "the end" : detail::quote(rest_)));
  }

  std::string_view text_;
  std::string_view rest_;
};

template <class Labels>
Selector select_equal_labels(const Labels& labels) {
  std::vector<Selector::Term> terms;
  terms.reserve(labels.size());
  for (const auto& [key, value] : labels) {
    terms.push_back({.key = key, .op = LabelOperator::in, .values = {value}});
  }
  return Selector::from_terms(std::move(terms));
}

/// In the order of Selector::Operator.
constexpr std::array<std::string_view, 4> expression_operators{"Exists", "DoesNotExist", "In",
                                                               "NotIn"};

Selector select_expressions(const std::vector<LabelSelectorRequirement>& expressions) {
  std::vector<Selector::Term> terms;
  terms.reserve(expressions.size());
  for (const auto& expression : expressions) {
    const auto* name = std::ranges::find(expression_operators, expression.operator_);
    if (name == expression_operators.end()) {
      throw InvalidArgument(fmt::format(
          "invalid label selector: the operator {} is not In, NotIn, Exists or DoesNotExist",
          detail::quote(expression.operator_)));
    }
    terms.push_back({.key = expression.key,
                     .op = static_cast<LabelOperator>(name - expression_operators.begin()),
                     .values = expression.values});
  }
  return Selector::from_terms(std::move(terms));
}

}  // namespace

bool Selector::Term::matches(std::optional<std::string_view> value) const {
  if (!value) return op == Operator::absent || op == Operator::not_in;
  if (op == Operator::exists || op == Operator::absent) return op == Operator::exists;
  if (op == Operator::in || op == Operator::not_in) {
    return (std::ranges::find(values, *value) != values.end()) == (op == Operator::in);
  }
  const auto actual = label_as_integer(*value);
  const auto bound = values.empty() ? std::nullopt : label_as_integer(values.front());
  if (!actual || !bound) return false;
  return op == Operator::greater ? *actual > *bound : *actual < *bound;
}

Selector::Selector(const std::map<std::string, std::string>& labels)
    : Selector(select_equal_labels(labels)) {}

Selector::Selector(std::initializer_list<std::pair<const std::string, std::string>> labels)
    : Selector(select_equal_labels(labels)) {}

Selector::Selector(const LabelSelector& selector)
    : Selector(select_equal_labels(selector.match_labels) &
               select_expressions(selector.match_expressions)) {}

Selector::Selector(const Box<LabelSelector>& selector)
    : Selector(selector ? Selector{*selector} : nothing()) {}

Selector::Selector(const std::optional<LabelSelector>& selector)
    : Selector(selector ? Selector{*selector} : nothing()) {}

Selector Selector::parse(std::string_view text) {
  return from_terms(LabelSelectorReader{text}.read());
}

Selector Selector::from_terms(std::vector<Term> terms) {
  for (auto& term : terms) {
    check_label_term(term);
    std::ranges::sort(term.values);
    term.values.erase(std::ranges::unique(term.values).begin(), term.values.end());
  }
  std::ranges::sort(terms, {},
                    [](const Term& term) { return std::tie(term.key, term.op, term.values); });
  terms.erase(std::ranges::unique(terms).begin(), terms.end());
  Selector selector;
  selector.terms_ = std::move(terms);
  return selector;
}

Selector Selector::nothing() { return parse("nothing,!nothing"); }

bool Selector::matches(const std::map<std::string, std::string>& labels) const {
  return matches([&](const std::string& key) -> std::optional<std::string_view> {
    const auto found = labels.find(key);
    if (found == labels.end()) return std::nullopt;
    return found->second;
  });
}

std::string Selector::to_string() const {
  std::string text;
  for (const auto& term : terms_) {
    if (!text.empty()) text += ',';
    text += label_term_text(term);
  }
  return text;
}

LabelSelector Selector::to_label_selector() const {
  LabelSelector selector;
  for (const auto& term : terms_) {
    if (term.op == Operator::greater || term.op == Operator::less) {
      throw InvalidArgument(
          fmt::format("a LabelSelector cannot compare numbers, as in {}", label_term_text(term)));
    }
    const bool equality = term.op == Operator::in && term.values.size() == 1;
    if (equality && selector.match_labels.emplace(term.key, term.values.front()).second) continue;
    selector.match_expressions.push_back(
        {.key = term.key,
         .operator_ = std::string{expression_operators.at(static_cast<std::size_t>(term.op))},
         .values = term.values});
  }
  return selector;
}

Selector operator&(Selector left, const Selector& right) {
  left.terms_.insert(left.terms_.end(), right.terms_.begin(), right.terms_.end());
  return Selector::from_terms(std::move(left.terms_));
}

std::ostream& operator<<(std::ostream& out, const Selector& selector) {
  return out << selector.to_string();
}

}  // namespace kubeloop
