#include <bit>
#include <cmath>
#include <kubeloop/object/json.hpp>
#include <limits>
#include <random>

#include "support/catch.hpp"

namespace kubeloop::json_test {
namespace {

TEST_CASE("JSON numbers keep their exact value and their usual look", "[object][json]") {
  for (const char* text :
       {"9007199254740993", "-9223372036854775808", "18446744073709551615", "1.5", "0.1",
        "-0.000001", "1e+21", "1.7976931348623157e+308", "5e-324"}) {
    CHECK(write_json(parse_json(text)) == text);
  }
  CHECK(parse_json("1e-999") == 0.0);
  CHECK_THROWS_WITH(parse_json("[1e999]"), mentions("too large"));
  CHECK_THROWS_AS(write_json(std::numeric_limits<double>::quiet_NaN()), InvalidArgument);
}

TEST_CASE("every double reads back from JSON unchanged", "[object][json]") {
  std::mt19937_64 random{3};
  for (int round = 0; round < 3000; ++round) {
    const auto number = std::bit_cast<double>(random());
    if (!std::isfinite(number)) continue;
    REQUIRE(parse_json(write_json(number)).to_number<double>() == number);
    REQUIRE(parse_json("[" + write_json(number) + "]").at(0).to_number<double>() == number);
  }
}

TEST_CASE("JSON strings are escaped, and broken UTF-8 is replaced", "[object][json]") {
  const std::string text = R"("a\"\\\n\t\u0000\u001f/é😀")";
  CHECK(write_json(parse_json(text)) == text);
  CHECK(write_json("a\xFF\xC0\x80\xE2\x82") == "\"a\uFFFD\uFFFD\uFFFD\uFFFD\uFFFD\"");
}

TEST_CASE("of a repeated JSON key the last value counts", "[object][json]") {
  CHECK(write_json(parse_json(R"({"a":1,"a":2})")) == R"({"a":2})");
}

TEST_CASE("JSON nests up to the stated limit", "[object][json]") {
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  CHECK(write_json(parse_json(nested(max_nesting))) == nested(max_nesting));
  CHECK_THROWS_WITH(parse_json(nested(max_nesting + 1)), mentions("deeper than 256"));
}

TEST_CASE("a JSON error gives the place and never the content", "[object][json]") {
  CHECK_THROWS_WITH(parse_json("{\n \"é\": hunter2}"),
                    mentions("line 2, column 7") && !mentions("hunter"));
  for (const char* text : {"", " ", "{", "[1,]", "{} {}", "1 2", "\"\xFF\"", "nul"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_json(text), DecodeError);
  }
}

TEST_CASE("pretty JSON indents all but empty values", "[object][json]") {
  CHECK(write_pretty_json(parse_json(R"({"a":[1,{}],"b":[]})")) ==
        "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"b\": []\n}");
}

}  // namespace
}  // namespace kubeloop::json_test
