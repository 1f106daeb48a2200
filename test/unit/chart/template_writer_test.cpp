#include "chart/template_writer.hpp"

#include <kubeloop/object/yaml.hpp>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace kubeloop::test::template_writer_test {
namespace {

using namespace detail::chart;
using AnswerList = std::vector<Answers>;

TEST_CASE("a condition asks only what it must", "[chart]") {
  const auto [yes, no, expected] = GENERATE(table<AnswerList, AnswerList, const char*>({
      {{1, 3}, {0, 2}, "a"},
      {{0, 1}, {2, 3}, "not (eq b 1)"},
      {{3}, {0, 1, 2}, "and a (eq b 1)"},
      {{1, 2, 3}, {0}, "or a (eq b 1)"},
      {{1, 2}, {0, 3}, "or (and a (not (eq b 1))) (and (not a) (eq b 1))"},
      // The second never holds without the first.
      {{3}, {0, 1}, "eq b 1"},
      // Either would do.
      {{2}, {1}, "eq b 1"},
  }));
  CHECK(condition_for({"a", "eq b 1"}, yes, no) == expected);
}

TEST_CASE("what differs between outcomes gets a condition, as deep inside as it can", "[chart]") {
  const auto outcome = [](Answers answers, const char* yaml) {
    return Outcome{answers, parse_yaml(yaml).as_array()};
  };
  const TemplateWriter writer{.questions = {"a", "b"},
                              .placeholders = {{"HERE", "$here"}, {"EACH", "$each", "$all"}}};
  CHECK(writer.write({outcome(0, "[{kind: K, at: x.HERE, list: [p, r], size: 1}]"),
                      outcome(1, "[{kind: K, at: x.HERE, list: [p, EACH, r], size: 1}]"),
                      outcome(2, "[{kind: K, at: x.HERE, list: [p, r], size: 2}, {kind: L}]")}) ==
        R"(---
kind: K
at: "x.{{ $here }}"
list:
- p
{{- if a }}
{{- range $each := $all }}
- "{{ $each }}"
{{- end }}
{{- end }}
- r
{{- if b }}
size: 2
{{- else }}
size: 1
{{- end }}
{{- if b }}
---
kind: L
{{- end }}
)");
  CHECK(writer.write({outcome(0, "[]")}).empty());
}

TEST_CASE("a literal reads back as it was, and holds nothing that Helm acts on", "[chart]") {
  const std::string text =
      GENERATE(as<std::string>(), "", "plain", "no", "1e3", "0x1F", "-", "a:", "---",
               "{{ .Values }}", "{{{{{", "<no value>", "\"\\", "a\n---\nb\n", "\r\t\x7f",
               "\u0085\u2028\ufeff", "é😀", " # ", "=", "2026-01-01");
  const std::string scalar = literal_scalar(text);
  CHECK(parse_yaml("key: " + scalar).at("key") == Json(text));
  CHECK_THAT(scalar, !mentions("{{") && !mentions("\n") && !mentions("<no value>"));
}

}  // namespace
}  // namespace kubeloop::test::template_writer_test
