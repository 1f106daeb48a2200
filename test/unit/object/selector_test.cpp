#include <kubeloop/object/selector.hpp>

#include "object/names.hpp"
#include "support/catch.hpp"

namespace kubeloop::selector_test {
namespace {

using Labels = std::map<std::string, std::string>;

TEST_CASE("label selectors match as a server's do", "[object][selector]") {
  const Labels labels{{"app", "web"}, {"size", "10"}, {"blank", ""}, {"in", "notin"}};
  for (const char* text : {"",
                           " ",
                           "app",
                           "!tier",
                           "app=web",
                           "app==web",
                           " app = web ",
                           "app!=db",
                           "tier!=db",
                           "app in (db, web)",
                           "app in(web)",
                           "app notin (db)",
                           "tier notin (db)",
                           "size>9",
                           "size<11",
                           "blank=",
                           "blank in ()",
                           "blank in (a,)",
                           "app,size=10,!tier",
                           "in in (notin)"}) {
    CAPTURE(text);
    CHECK(Selector::parse(text).matches(labels));
  }
  for (const char* text :
       {"tier", "!app", "app=db", "app!=web", "tier=", "tier in ()", "app=", "app notin (db,web)",
        "size>10", "size<10", "app>1", "tier<1", "app=web,size=1", "blank!="}) {
    CAPTURE(text);
    CHECK_FALSE(Selector::parse(text).matches(labels));
  }
}

TEST_CASE("malformed label selectors are refused", "[object][selector]") {
  for (const char* text :
       {"a,",    ",a",     "a,,b",    "=b",         "!",     "!a=b",          "a=b=c",
        "a b",   "a in b", "a in (b", "a in (b c)", "a=(b)", "a>x",           "a>",
        "a=b c", "-a",     "a=-",     "a/b/c",      "/a",    "Example.com/a", "a=b;c",
        "a===b"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(Selector::parse(text), InvalidArgument);
  }
  CHECK_THROWS_WITH(Selector::parse("a in b"), mentions(R"(expected ( at "b")"));
  CHECK_THROWS_WITH(Selector::parse("a=" + std::string(64, 'x')), mentions("at most 63"));
}

TEST_CASE("a selector has one text, which reads back as itself", "[object][selector]") {
  const Selector selector = "z in (b,a,b), y==1, !x, w, v notin (c), u>3, t<4, s in (a,), y in (1)";
  CHECK(selector.to_string() == "s in (,a),t<4,u>3,v!=c,w,!x,y=1,z in (a,b)");
  CHECK(Selector::parse(selector.to_string()) == selector);
  CHECK((Selector{"b=2"} & Selector{"a=1,b=2"}) == Selector{"a=1,b=2"});
}

TEST_CASE("a label's value cannot add terms to a selector", "[object][selector]") {
  CHECK(Selector{{"app", "web"}}.to_string() == "app=web");
  CHECK(Selector{Labels{{"b", ""}, {"a", "1"}}}.to_string() == "a=1,b=");
  CHECK_THROWS_AS((Selector{{"app", "web,tier=db"}}), InvalidArgument);
}

TEST_CASE("the selector for nothing is not sent as the one for everything", "[object][selector]") {
  const auto sent = Selector::parse(Selector::nothing().to_string());
  CHECK_FALSE(sent.empty());
  CHECK_FALSE(sent.matches({}));
  CHECK_FALSE(sent.matches({{"nothing", "x"}}));
  CHECK(Selector::everything().empty());
  CHECK(Selector::everything().matches({}));
}

TEST_CASE("a selector matches through a lookup", "[object][selector]") {
  const auto lookup = [](std::string_view key) -> std::optional<std::string_view> {
    if (key == "app") return "web";
    return std::nullopt;
  };
  CHECK(Selector{"app=web,!tier"}.matches(lookup));
  CHECK_FALSE(Selector{"app=web,tier"}.matches(lookup));
}

TEST_CASE("a selector converts to and from the API's struct", "[object][selector]") {
  const LabelSelector given{
      .match_labels = {{"a", "1"}},
      .match_expressions = {{.key = "a", .operator_ = "In", .values = {"2"}},
                            {.key = "b", .operator_ = "NotIn", .values = {"1", "2"}},
                            {.key = "c", .operator_ = "Exists"},
                            {.key = "d", .operator_ = "DoesNotExist"}}};
  CHECK(Selector{given}.to_string() == "a=1,a=2,b notin (1,2),c,!d");
  CHECK(Selector{given}.to_label_selector() == given);
  CHECK(Selector{Box<LabelSelector>{}} == Selector::nothing());
  CHECK(Selector{Box<LabelSelector>{LabelSelector{}}} == Selector::everything());
  CHECK(Selector{Selector::nothing().to_label_selector()} == Selector::nothing());
  CHECK_THROWS_AS(Selector{"a>1"}.to_label_selector(), InvalidArgument);
}

TEST_CASE("an invalid match expression is refused", "[object][selector]") {
  const auto select = [](const LabelSelectorRequirement& expression) {
    return Selector{LabelSelector{.match_expressions = {expression}}};
  };
  CHECK_THROWS_WITH(select({.key = "a", .operator_ = "in"}), mentions("NotIn"));
  CHECK_THROWS_WITH(select({.key = "a", .operator_ = "In"}), mentions("at least one value"));
  CHECK_THROWS_WITH(select({.key = "a", .operator_ = "Exists", .values = {"1"}}),
                    mentions("no values"));
}

TEST_CASE("field selectors compare text, and an absent field is empty", "[object][selector]") {
  const auto lookup = [](std::string_view field) { return field == "spec.nodeName" ? "a" : ""; };
  for (const char* text :
       {"", "spec.nodeName=a", "spec.nodeName==a,", "x=", "x!=1,spec.nodeName!="}) {
    CAPTURE(text);
    CHECK(FieldSelector::parse(text).matches(lookup));
  }
  CHECK_FALSE(FieldSelector{"spec.nodeName=a,x=1"}.matches(lookup));
  CHECK_FALSE(FieldSelector{"spec.nodeName!=a"}.matches(lookup));
}

TEST_CASE("a field's value stays a value", "[object][selector]") {
  const auto selector =
      FieldSelector::equals("metadata.name", R"(=a,b!=c\)") & FieldSelector::not_equals("kind", "");
  CHECK(selector.to_string() == R"(kind!=,metadata.name=\=a\,b!\=c\\)");
  CHECK(FieldSelector::parse(selector.to_string()) == selector);
  CHECK_THROWS_AS(FieldSelector::equals("a=1,b", "2"), InvalidArgument);
}

TEST_CASE("malformed field selectors are refused", "[object][selector]") {
  for (const char* text :
       {"a", "a,b=1", "=1", "a=b=c", R"(a=\n)", R"(a=b\)", "a = b", "a in (b)"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(FieldSelector::parse(text), InvalidArgument);
  }
}

TEST_CASE("names are held to Kubernetes' rules", "[object][selector]") {
  struct Row {
    std::string name;
    bool label, label_1035, subdomain, key, value;
  };
  const std::vector<Row> rows{
      {"a-1", true, true, true, true, true},
      {"1a", true, false, true, true, true},
      {"a.b", false, false, true, true, true},
      {"a..b", false, false, false, true, true},
      {"a-.b", false, false, false, true, true},
      {"A_b", false, false, false, true, true},
      {"a.b/C", false, false, false, true, false},
      {"", false, false, false, false, true},
      {"a.", false, false, false, false, false},
      {"-a", false, false, false, false, false},
      {"a/", false, false, false, false, false},
      {"a\n", false, false, false, false, false},
      {std::string(63, 'a'), true, true, true, true, true},
      {std::string(253, 'a'), false, false, true, false, false},
      {std::string(254, 'a'), false, false, false, false, false},
  };
  for (const auto& row : rows) {
    CAPTURE(row.name);
    CHECK(!detail::dns_label_problem(row.name) == row.label);
    CHECK(!detail::dns_1035_label_problem(row.name) == row.label_1035);
    CHECK(!detail::dns_subdomain_problem(row.name) == row.subdomain);
    CHECK(!detail::label_key_problem(row.name) == row.key);
    CHECK(!detail::label_value_problem(row.name) == row.value);
  }
}

}  // namespace
}  // namespace kubeloop::selector_test
