#include <kubeloop/object/duration_text.hpp>
#include <kubeloop/object/int_or_string.hpp>
#include <kubeloop/object/quantity.hpp>
#include <kubeloop/object/time.hpp>
#include <limits>
#include <map>
#include <random>
#include <vector>

#include "support/catch.hpp"

namespace kubeloop::value_test {
namespace {

using namespace std::chrono_literals;
using Rows = std::vector<std::pair<std::string_view, std::string_view>>;

static_assert(sizeof(Quantity) <= 24 && std::is_trivially_copyable_v<Quantity>);

template <class Left, class Right>
concept Multiplies = requires(Left left, Right right) { left* right; };
static_assert(Multiplies<Quantity, int> && !Multiplies<Quantity, double>);

TEST_CASE("quantities are written in canonical form", "[object][quantity]") {
  const Rows rows{
      {"0", "0"},
      {"-0Gi", "0"},
      {"1.5", "1500m"},
      {"1000", "1k"},
      {"0.1", "100m"},
      {"+1", "1"},
      {".5", "500m"},
      {"5.", "5"},
      {" 007 ", "7"},
      {"1000m", "1"},
      {"12345", "12345"},
      {"1.5Gi", "1536Mi"},
      {"1024Mi", "1Gi"},
      {"-2048Ki", "-2Mi"},
      {"0.5Ki", "512"},
      {"1.1Ki", "1126400m"},
      {"1000Ki", "1000Ki"},
      {"129e6", "129e6"},
      {"1e4", "10e3"},
      {"1E3", "1e3"},
      {"1e0", "1"},
      {"1e-2", "10e-3"},
      {"1E", "1E"},
      {"1000E", "1e21"},
      {"0.1n", "1n"},
      {"-1.0000000001", "-1000000001n"},
      {"1e-2147483647", "1e-9"},
      {"7Ei", "7Ei"},
      {"8Ei", "9223372036854775807"},
      {"-9Ei", "-9223372036854775807"},
      {"123456789012345678901234567.000000001", "123456789012345678901234567000000001n"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    CHECK(Quantity::parse(row.first).to_string() == row.second);
    CHECK(Quantity::parse(row.first) == Quantity::parse(row.second));
  }
}

TEST_CASE("a plus sign changes no quantity", "[object][quantity]") {
  for (const std::string digits : {"0", "1", "007", "8", "125", "1000", "8191", "8192",
                                   "9223372036854775807", "18446744073709551615"}) {
    for (const char* suffix : {"", "n", "m", "k", "E", "Ki", "Mi", "Pi", "Ei", "e3"}) {
      const std::string text = digits + suffix;
      CAPTURE(text);
      CHECK(Quantity::parse(text) == Quantity::parse('+' + text));
      CHECK(Quantity::parse(text).to_string() == Quantity::parse('+' + text).to_string());
    }
  }
}

TEST_CASE("what is no quantity is refused", "[object][quantity]") {
  for (const char* text : {"", ".", "Mi", "1K", "1GB", "1 Gi", "1ki", "1e", "1e1.5", "1.2.3", "--1",
                           "1e+-3", "0x10", "1,5", "1e2147483647", "1e99999999999999999999",
                           "1e1000", "1234567890123456789012345678901234567891"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(Quantity::parse(text), DecodeError);
  }
  CHECK_THROWS_WITH(Quantity::parse("1GB"), mentions("\"1GB\"") && mentions("Gi"));
  CHECK_THROWS_AS(Quantity::parse(std::string(1'000'000, '9')), DecodeError);
}

TEST_CASE("quantities add, scale and compare exactly", "[object][quantity]") {
  CHECK(Quantity{"0.1"} + "0.2" == "0.3");
  CHECK((Quantity{"1Gi"} - "512Mi").to_string() == "512Mi");
  CHECK((3 * Quantity{"250m"}).to_string() == "750m");
  CHECK((Quantity{"1E"} + "1n").to_string() == "1000000000000000000000000001n");
  CHECK(Quantity::parse((Quantity{"4Ei"} * 4).to_string()) == "18446744073709551616");
  CHECK(Quantity{"1Ki"} == "1024");
  CHECK(Quantity{"1Gi"} > "1G");
  CHECK(Quantity{"-1e900"} < "-1n");
  CHECK(-Quantity{"0"} == "0");
  CHECK_THROWS_AS(Quantity{"1e100"} + "1", InvalidArgument);
}

TEST_CASE("quantity arithmetic agrees with integers", "[object][quantity]") {
  std::mt19937 random{11};
  const auto draw = [&] { return (static_cast<std::int64_t>(random() % 4001) - 2000) * 50; };
  for (int round = 0; round < 500; ++round) {
    const std::int64_t a = draw();
    const std::int64_t b = draw();
    const auto left = Quantity::from_milli(a);
    const auto right = Quantity::from_bytes(b);
    CAPTURE(a, b);
    REQUIRE((left + right).milli_value() == a + (1000 * b));
    REQUIRE((left * b).milli_value() == a * b);
    REQUIRE((left < right) == (a < 1000 * b));
    REQUIRE(Quantity::parse((right - left).to_string()) == right - left);
  }
}

TEST_CASE("an unset quantity is not zero, but starts a sum", "[object][quantity]") {
  Quantity total;
  CHECK_FALSE(total.is_set());
  CHECK(total != "0");
  CHECK(total < "-1");
  CHECK(Quantity{"0"}.is_set());
  const std::map<std::string, Quantity> volumes{{"a", "1Gi"}, {"b", "512Mi"}};
  for (const auto& volume : volumes) total += volume.second;
  CHECK(total.to_string() == "1536Mi");
}

TEST_CASE("a quantity's integer rounds away from zero and never wraps", "[object][quantity]") {
  CHECK(Quantity{"1n"}.value() == 1);
  CHECK(Quantity{"-1500m"}.value() == -2);
  CHECK(Quantity{"1001u"}.milli_value() == 2);
  CHECK(Quantity{"0.1"}.to_double() == 0.1);
  CHECK(Quantity{"-1e400"}.to_double() == -std::numeric_limits<double>::infinity());
  constexpr auto lowest = std::numeric_limits<std::int64_t>::min();
  CHECK(Quantity::from_integer(lowest).value() == lowest);
  CHECK_THROWS_AS(Quantity{"10E"}.value(), InvalidArgument);
  CHECK_THROWS_AS(Quantity{"1Ei"}.milli_value(), InvalidArgument);
}

TEST_CASE("times are read with any offset and written in UTC", "[object][time]") {
  const Rows rows{
      {"2024-01-02T03:04:05Z", "2024-01-02T03:04:05Z"},
      {"2024-03-01T01:00:00+05:30", "2024-02-29T19:30:00Z"},
      {"2023-12-31t23:00:00.999-01:00", "2024-01-01T00:00:00Z"},
      {"1969-12-31T23:59:59.5Z", "1969-12-31T23:59:59Z"},
      {"0001-01-01T00:00:01Z", "0001-01-01T00:00:01Z"},
      {"9999-12-31T23:59:59Z", "9999-12-31T23:59:59Z"},
  };
  for (const auto& row : rows) {
    const auto time = Time::parse(row.first);
    CHECK(time.to_string() == row.second);
    CHECK(Time::from_unix(time.unix_seconds(), time.nanos()) == time);
  }
  CHECK(Time::parse("2001-09-09T01:46:40Z").unix_seconds() == 1'000'000'000);
}

TEST_CASE("what is no time is refused", "[object][time]") {
  for (const char* text :
       {"", "2024-01-02", "2024-01-02T03:04:05", "2023-02-29T00:00:00Z", "2024-00-01T00:00:00Z",
        "2024-01-02T24:00:00Z", "2024-1-2T03:04:05Z", "2024-01-02T03:04:05.Z",
        "2024-01-02T03:04:05+0100", "2024-01-02T03:04:05Z ", "9999-12-31T23:59:59-01:00"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(Time::parse(text), DecodeError);
  }
  CHECK_THROWS_AS(MicroTime::from_unix(std::numeric_limits<std::int64_t>::max()), DecodeError);
}

TEST_CASE("a MicroTime always has six fraction digits", "[object][time]") {
  CHECK(MicroTime{WallTime{1s}}.to_string() == "1970-01-01T00:00:01.000000Z");
  CHECK(MicroTime::parse("9999-12-31T23:59:59.123456789123Z").to_string() ==
        "9999-12-31T23:59:59.123456Z");
  const MicroTime before_1970 = WallTime{-1ns};
  CHECK(before_1970.unix_seconds() == -1);
  CHECK(before_1970.nanos() == 999'999'000);
}

TEST_CASE("an unset time is not the Unix epoch, and is earlier", "[object][time]") {
  const Time epoch = WallTime{};
  CHECK(epoch.is_set());
  CHECK_FALSE(Time{}.is_set());
  CHECK_FALSE(Time::parse("0001-01-01T00:00:00Z").is_set());
  CHECK(Time{} < epoch);
}

TEST_CASE("durations are read and written in Go's syntax", "[object][time]") {
  const std::vector<std::pair<std::string_view, Duration>> rows{
      {"0s", 0s},
      {"999ns", 999ns},
      {"1.5µs", 1500ns},
      {"250ms", 250ms},
      {"1.000000001s", 1s + 1ns},
      {"1m0s", 1min},
      {"-1h2m3.5s", -(1h + 2min + 3500ms)},
      {"100h0m0s", 100h},
      {"2562047h47m16.854775807s", Duration::max()},
      {"-2562047h47m16.854775808s", Duration::min()},
  };
  for (const auto& row : rows) {
    CHECK(parse_duration(row.first) == row.second);
    CHECK(format_duration(row.second) == row.first);
  }
  CHECK(parse_duration("0") == 0s);
  CHECK(parse_duration("+.5h1.s3us") == 30min + 1s + 3us);
  CHECK(parse_duration("0.3333333333333333333333333h") == 20min - 1ns);
  for (const char* text : {"", "-", "5", "s", ".s", "1d", "1h 2m", "1s-1s", "1.2.3s", "2562048h",
                           "9223372036854775808ns", "2562047h2562047h", "99999999999999999999s"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_duration(text), DecodeError);
  }
}

TEST_CASE("an IntOrString knows which it is", "[object][int_or_string]") {
  CHECK(IntOrString{} == 0);
  CHECK(IntOrString{80} != "80");
  CHECK(IntOrString{80}.to_string() == "80");
  CHECK(IntOrString{"http"}.as_string() == "http");
  CHECK_THROWS_WITH(IntOrString{"http"}.as_int(), mentions("\"http\""));
  CHECK_THROWS_AS(IntOrString{80}.as_string(), InvalidArgument);
}

TEST_CASE("a percentage scales, and a number does not", "[object][int_or_string]") {
  CHECK(IntOrString{3}.scaled(10, Rounding::up) == 3);
  CHECK(IntOrString{"25%"}.scaled(10, Rounding::up) == 3);
  CHECK(IntOrString{"25%"}.scaled(10, Rounding::down) == 2);
  CHECK(IntOrString{"-25%"}.scaled(10, Rounding::down) == -3);
  CHECK(IntOrString{"7%"}.scaled(100, Rounding::up) == 7);
  for (const char* text : {"", "%", "25", "2.5%", "25%%", "2000000000%"}) {
    CHECK_THROWS_AS(IntOrString{text}.scaled(1000, Rounding::up), InvalidArgument);
  }
}

}  // namespace
}  // namespace kubeloop::value_test
