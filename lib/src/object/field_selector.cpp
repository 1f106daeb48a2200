#include <fmt/core.h>

#include <kubeloop/object/selector.hpp>
#include <ostream>
#include <tuple>

#include "base/quote.hpp"

namespace kubeloop {
namespace {

bool is_escaped_in_field_value(char c) { return c == '\\' || c == ',' || c == '='; }

[[noreturn]] void fail_field_selector(std::string_view text, std::string_view cause) {
  throw InvalidArgument(fmt::format("invalid field selector {}: {}", detail::quote(text), cause));
}

/// Takes one term from the front of `rest`, which is the end of `text`.
FieldSelector::Term take_field_term(std::string_view text, std::string_view& rest) {
  const auto sign = rest.find_first_of("=,");
  if (sign == std::string_view::npos || rest[sign] != '=') {
    fail_field_selector(text, "write each term as field=value or field!=value");
  }
  FieldSelector::Term term{.field = std::string{rest.substr(0, sign)}};
  rest.remove_prefix(sign + 1);
  term.negated = term.field.ends_with('!');
  if (term.negated) {
    term.field.pop_back();
  } else if (rest.starts_with('=')) {
    rest.remove_prefix(1);
  }

  for (; !rest.empty() && rest.front() != ','; rest.remove_prefix(1)) {
    const bool escaped = rest.front() == '\\' && rest.size() > 1;
    if (escaped) rest.remove_prefix(1);
    if (escaped != is_escaped_in_field_value(rest.front())) {
      fail_field_selector(text, R"(in a value, write \= and \, and \\, and escape nothing else)");
    }
    term.value += rest.front();
  }
  return term;
}

}  // namespace

FieldSelector FieldSelector::parse(std::string_view text) {
  std::vector<Term> terms;
  for (std::string_view rest = text; !rest.empty();) {
    if (rest.front() == ',') {
      rest.remove_prefix(1);
    } else {
      terms.push_back(take_field_term(text, rest));
    }
  }
  return from_terms(std::move(terms));
}

FieldSelector FieldSelector::equals(std::string field, std::string value) {
  return from_terms({{.field = std::move(field), .value = std::move(value)}});
}

FieldSelector FieldSelector::not_equals(std::string field, std::string value) {
  return from_terms({{.field = std::move(field), .value = std::move(value), .negated = true}});
}

FieldSelector FieldSelector::from_terms(std::vector<Term> terms) {
  for (const auto& term : terms) {
    if (term.field.empty() || term.field.find_first_of("=!,\\ \t\r\n") != std::string::npos) {
      throw InvalidArgument(
          fmt::format("invalid field selector: {} is not a field such as metadata.name",
                      detail::quote(term.field)));
    }
  }
  std::ranges::sort(
      terms, {}, [](const Term& term) { return std::tie(term.field, term.negated, term.value); });
  terms.erase(std::ranges::unique(terms).begin(), terms.end());
  FieldSelector selector;
  selector.terms_ = std::move(terms);
  return selector;
}

std::string FieldSelector::to_string() const {
  std::string text;
  for (const auto& term : terms_) {
    if (!text.empty()) text += ',';
    text += term.field;
    text += term.negated ? "!=" : "=";
    for (const char c : term.value) {
      if (is_escaped_in_field_value(c)) text += '\\';
      text += c;
    }
  }
  return text;
}

FieldSelector operator&(FieldSelector left, const FieldSelector& right) {
  left.terms_.insert(left.terms_.end(), right.terms_.begin(), right.terms_.end());
  return FieldSelector::from_terms(std::move(left.terms_));
}

std::ostream& operator<<(std::ostream& out, const FieldSelector& selector) {
  return out << selector.to_string();
}

}  // namespace kubeloop
