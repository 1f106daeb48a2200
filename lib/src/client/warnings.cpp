#include "client/warnings.hpp"

#include <algorithm>
#include <optional>

namespace kubeloop::detail {
namespace {

void skip_warning_spaces(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
}

std::string_view take_warning_word(std::string_view& rest) {
  skip_warning_spaces(rest);
  const std::string_view word = rest.substr(0, rest.find(' '));
  rest.remove_prefix(word.size());
  return word;
}

std::optional<std::string> take_warning_text(std::string_view& rest) {
  skip_warning_spaces(rest);
  if (!rest.starts_with('"')) return std::nullopt;
  std::string text;
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == '"') {
      rest.remove_prefix(at + 1);
      return text;
    }
    if (rest[at] == '\\' && at + 1 < rest.size()) ++at;
    text += rest[at];
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> parse_warnings(std::string_view header) {
  std::vector<std::string> texts;
  while (!header.empty()) {
    const std::string_view code = take_warning_word(header);
    take_warning_word(header);  // The agent.
    std::optional<std::string> text = take_warning_text(header);
    if (code.size() != 3 || !text) break;
    take_warning_text(header);  // The date, if there is one.
    if (!header.empty() && !header.starts_with(',')) break;
    if (code == "299" && !text->empty()) texts.push_back(std::move(*text));
    header.remove_prefix(header.empty() ? 0 : 1);
  }
  return texts;
}

}  // namespace kubeloop::detail
