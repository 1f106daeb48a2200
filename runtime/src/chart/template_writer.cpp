#include "chart/template_writer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <kubeloop/object/yaml.hpp>
#include <map>
#include <optional>

#include "base/utf8.hpp"

namespace kubeloop::detail::chart {
namespace {

/// Starts the strings of `from_values`. It is no UTF-8, so no text of an object begins so.
constexpr std::string_view hole_mark = "\xff\xfe from values ";

enum class Hole : char { scalar = 's', field = 'f', more = 'm', included = 'i' };

Json hole_of(Hole hole, const std::string& code) {
  return Json(std::string(hole_mark) + static_cast<char>(hole) + code);
}

/// What is at one place in the objects, for one choice of values.
struct Sighting {
  Answers answers{};
  const Json* value = nullptr;
};
using Sightings = std::vector<Sighting>;

/// Lines that are printed for some choices of values, which are sorted.
struct Passage {
  std::vector<Answers> where{};
  std::string lines{};
};

std::vector<Answers> answers_in(const Sightings& sightings) {
  std::vector<Answers> answers;
  answers.reserve(sightings.size());
  for (const Sighting& sighting : sightings) answers.push_back(sighting.answers);
  std::ranges::sort(answers);
  return answers;
}

bool is_filled_map(const Json& value) { return value.is_object() && !value.get_object().empty(); }
bool is_filled_list(const Json& value) { return value.is_array() && !value.get_array().empty(); }

/// Whether two items of a list are best shown as one, with conditions inside it.
bool is_same_item(const Json& left, const Json& right) {
  if (!left.is_object() || !right.is_object()) return left == right;
  bool named = false;
  for (const char* key : {"kind", "name", "apiGroups", "verbs", "resourceNames"}) {
    const Json* one = left.get_object().if_contains(key);
    const Json* other = right.get_object().if_contains(key);
    if (one == nullptr && other == nullptr) continue;
    if (one == nullptr || other == nullptr || *one != *other) return false;
    named = true;
  }
  const Json* one = left.get_object().if_contains("metadata");
  const Json* other = right.get_object().if_contains("metadata");
  if (one != nullptr && other != nullptr) return is_same_item(*one, *other);
  return named || left == right;
}

/// One list, of which each of `lists` is a part, in its own order.
std::vector<Sightings> aligned_items(std::vector<std::pair<Answers, const JsonArray*>> lists) {
  // The longest settles the order of the most items.
  std::ranges::sort(lists, std::greater(),
                    [](const auto& list) { return std::pair(list.second->size(), list.first); });
  std::vector<Sightings> items;
  for (const auto& [answers, list] : lists) {
    auto next = items.begin();
    for (const Json& value : *list) {
      auto item = std::find_if(next, items.end(), [&value](const Sightings& known) {
        return is_same_item(*known.front().value, value);
      });
      if (item == items.end()) item = items.emplace(next);
      item->push_back({answers, &value});
      next = item + 1;
    }
  }
  return items;
}

/// What says which object this is comes first, and the rest by the alphabet.
std::pair<std::ptrdiff_t, std::string_view> place_of_key(std::string_view key) {
  static constexpr std::array<std::string_view, 5> first{"apiVersion", "kind", "metadata", "name",
                                                         "namespace"};
  return {std::ranges::find(first, key) - first.begin(), key};
}

std::string escaped_for_yaml(std::string_view text) {
  std::string escaped;
  for (char32_t previous = 0; !text.empty();) {
    const Utf8Character character = first_character(text);
    const char32_t code = character.code;
    // Helm expands what follows two braces, and deletes these words from all that it prints.
    const bool means_something = (code == '{' && previous == '{') || text.starts_with("<no value>");
    if (code == '"' || code == '\\') {
      escaped.append({'\\', static_cast<char>(code)});
    } else if (code == '\n') {
      escaped += "\\n";
    } else if (means_something || is_yaml_special(code)) {
      escaped += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(code));
    } else {
      append_utf8(escaped, code);
    }
    previous = code;
    text.remove_prefix(character.size);
  }
  return escaped;
}

class TemplateLines {
 public:
  explicit TemplateLines(const TemplateWriter& writer) : writer_(writer) {}

  [[nodiscard]] std::string documents(const std::vector<Outcome>& outcomes) const {
    std::vector<std::pair<Answers, const JsonArray*>> lists;
    std::vector<Answers> all;
    for (const Outcome& outcome : outcomes) {
      lists.emplace_back(outcome.answers, &outcome.objects);
      all.push_back(outcome.answers);
    }
    std::ranges::sort(all);
    std::vector<Passage> passages;
    for (const Sightings& object : aligned_items(std::move(lists))) {
      passages.push_back({answers_in(object), "---\n" + map(object, 0)});
    }
    return joined(passages, all, 0);
  }

 private:
  /// Puts a condition around those that are not for `all`.
  [[nodiscard]] std::string joined(const std::vector<Passage>& passages,
                                   const std::vector<Answers>& all, std::size_t indent) const {
    const std::string margin(indent, ' ');
    std::string lines;
    const std::vector<Answers>* current = &all;
    // Those for which no branch of the open `if` has been taken.
    std::vector<Answers> rest;
    for (const Passage& passage : passages) {
      if (passage.where != *current) {
        if (current != &all && passage.where == rest) {
          lines += margin + "{{- else }}\n";
          rest.clear();
        } else {
          if (current != &all) lines += margin + "{{- end }}\n";
          rest.clear();
          std::ranges::set_difference(all, passage.where, std::back_inserter(rest));
          if (!rest.empty()) {
            lines += fmt::format("{}{{{{- if {} }}}}\n", margin,
                                 condition_for(writer_.questions, passage.where, rest));
          }
        }
        current = passage.where == all ? &all : &passage.where;
      }
      lines += passage.lines;
    }
    return current == &all ? lines : lines + margin + "{{- end }}\n";
  }

  [[nodiscard]] std::string map(const Sightings& maps, std::size_t indent) const {
    std::map<std::pair<std::ptrdiff_t, std::string_view>, Sightings> fields;
    for (const auto& [answers, value] : maps) {
      for (const auto& field : value->get_object()) {
        fields[place_of_key(field.key())].push_back({answers, &field.value()});
      }
    }
    std::vector<Passage> passages;
    for (const auto& [place, field] : fields) {
      add_entry(passages, literal_scalar(place.second) + ':', field, indent);
    }
    return joined(passages, answers_in(maps), indent);
  }

  [[nodiscard]] std::string list(const Sightings& sightings, std::size_t indent) const {
    std::vector<std::pair<Answers, const JsonArray*>> lists;
    for (const auto& [answers, value] : sightings) lists.emplace_back(answers, &value->get_array());
    std::vector<Passage> passages;
    for (const Sightings& item : aligned_items(std::move(lists))) {
      add_entry(passages, "-", item, indent);
    }
    return joined(passages, answers_in(sightings), indent);
  }

  /// `head` is a key with its colon, or the dash of an item.
  void add_entry(std::vector<Passage>& passages, const std::string& head, Sightings left,
                 std::size_t indent) const {
    while (!left.empty()) {
      const Json& first = *left.front().value;
      const auto is_alike = [&first](const Sighting& other) {
        if (is_filled_map(first)) return is_filled_map(*other.value);
        return is_filled_list(first) ? is_filled_list(*other.value) : first == *other.value;
      };
      Sightings alike;
      std::ranges::copy_if(left, std::back_inserter(alike), is_alike);
      std::erase_if(left, is_alike);
      std::vector<Answers> where = answers_in(alike);
      const auto is_equal = [&first](const Sighting& other) { return first == *other.value; };
      if (std::all_of(alike.begin() + 1, alike.end(), is_equal)) alike.resize(1);
      passages.push_back({std::move(where), entry(head, alike, indent)});
    }
  }

  [[nodiscard]] std::string entry(const std::string& head, const Sightings& alike,
                                  std::size_t indent) const {
    const std::string start = std::string(indent, ' ') + head;
    const Json& value = *alike.front().value;
    if (value.is_string()) return text_entry(head, value.get_string(), indent);
    if (is_filled_list(value)) {
      const auto words = alike.size() == 1 ? on_one_line(value.get_array()) : std::nullopt;
      if (words) return start + ' ' + *words + '\n';
      return start + '\n' + list(alike, head == "-" ? indent + 2 : indent);
    }
    if (!is_filled_map(value)) return start + ' ' + write_yaml(value);
    const std::string fields = map(alike, indent + 2);
    const bool shares_line = head == "-" && fields[indent + 2] != '{';
    return shares_line ? start + fields.substr(indent + 1) : start + '\n' + fields;
  }

  /// For a short list of plain words, such as verbs.
  [[nodiscard]] std::optional<std::string> on_one_line(const JsonArray& items) const {
    std::string line;
    for (const Json& item : items) {
      if (!item.is_string()) return std::nullopt;
      const std::string_view text = item.get_string();
      const auto is_in_text = [text](const Placeholder& placeholder) {
        return text.find(placeholder.text) != std::string_view::npos;
      };
      if (text.starts_with(hole_mark) || text.find(':') != std::string_view::npos ||
          std::ranges::any_of(writer_.placeholders, is_in_text)) {
        return std::nullopt;
      }
      line += (line.empty() ? "[" : ", ") + literal_scalar(text);
    }
    return line.size() < 80 ? std::optional(line + ']') : std::nullopt;
  }

  [[nodiscard]] std::string text_entry(const std::string& head, std::string_view text,
                                       std::size_t indent) const {
    const std::string margin(indent, ' ');
    if (text.starts_with(hole_mark)) {
      return hole_entry(head, static_cast<Hole>(text[hole_mark.size()]),
                        std::string(text.substr(hole_mark.size() + 1)), indent);
    }
    std::optional<std::string> filled;
    std::string loop;
    for (const Placeholder& placeholder : writer_.placeholders) {
      if (text.find(placeholder.text) == std::string_view::npos) continue;
      if (!filled) filled = '"' + escaped_for_yaml(text) + '"';
      for (std::size_t at = filled->find(placeholder.text); at != std::string::npos;
           at = filled->find(placeholder.text, at)) {
        filled->replace(at, placeholder.text.size(), "{{ " + placeholder.expression + " }}");
      }
      if (placeholder.list.empty()) continue;
      if (head != "-") throw Error("a chart can repeat only an item of a list, not " + head);
      loop = fmt::format("{{{{- range {} := {} }}}}\n", placeholder.expression, placeholder.list);
    }
    const std::string line = margin + head + ' ' + (filled ? *filled : literal_scalar(text)) + '\n';
    return loop.empty() ? line : margin + loop + line + margin + "{{- end }}\n";
  }

  static std::string hole_entry(const std::string& head, Hole hole, const std::string& code,
                                std::size_t indent) {
    const std::string margin(indent, ' ');
    if (hole == Hole::scalar) return margin + head + " {{ " + code + " }}\n";
    if (hole == Hole::included) {
      return fmt::format("{}{{{{- include \"{}\" $ | trim | nindent {} }}}}\n", margin, code,
                         indent);
    }
    const bool is_field = hole == Hole::field;
    const std::size_t inner = is_field ? indent + 2 : indent;
    return margin + "{{- with " + code + " }}\n" + (is_field ? margin + head + '\n' : "") +
           std::string(inner, ' ') + "{{- toYaml . | nindent " + std::to_string(inner) + " }}\n" +
           margin + "{{- end }}\n";
  }

  const TemplateWriter& writer_;
};

}  // namespace

Json from_values::scalar(const std::string& expression) {
  return hole_of(Hole::scalar, expression);
}
Json from_values::field(const std::string& expression) { return hole_of(Hole::field, expression); }
Json from_values::more(const std::string& expression) { return hole_of(Hole::more, expression); }
Json from_values::included(const std::string& name) { return hole_of(Hole::included, name); }

bool is_yaml_special(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0xA0) || code == 0x2028 || code == 0x2029 ||
         code == 0xFEFF || code == 0xFFFE || code == 0xFFFF;
}

std::string literal_scalar(std::string_view text) {
  constexpr std::string_view harmless =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=:";
  if (text.size() > 80 || text.find_first_not_of(harmless) != std::string_view::npos) {
    return '"' + escaped_for_yaml(text) + '"';
  }
  // It knows which words would be read as numbers, booleans and the like.
  std::string scalar = write_yaml(Json(text));
  scalar.pop_back();
  return scalar;
}

std::string TemplateWriter::write(const std::vector<Outcome>& outcomes) const {
  return TemplateLines(*this).documents(outcomes);
}

}  // namespace kubeloop::detail::chart
