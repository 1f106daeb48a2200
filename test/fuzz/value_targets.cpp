// Short texts: quantities, times, selectors and the names in a request.
#include <algorithm>
#include <cmath>
#include <kubeloop/client/rest_request.hpp>
#include <kubeloop/object/duration_text.hpp>
#include <kubeloop/object/quantity.hpp>
#include <kubeloop/object/selector.hpp>
#include <kubeloop/object/time.hpp>

#include <boost/url/parse.hpp>

#include "fuzz/target.hpp"

namespace kubeloop::fuzz {
namespace {

void check_quantity(const Quantity& amount) {
  const std::string text = amount.to_string();
  const Quantity again = Quantity::parse(text);
  require(again == amount, "a quantity reads back from its text");
  require(Quantity::parse(again.to_string()) == amount, "and from the text of that");
  if (const auto whole = attempt<InvalidArgument>([&] { return amount.value(); })) {
    const Quantity rounded = Quantity::from_integer(*whole);
    require(*whole < 0 ? rounded <= amount : rounded >= amount, "value rounds away from zero");
    require(std::abs(static_cast<double>(*whole) - amount.to_double()) <=
                1 + std::abs(amount.to_double()) * 1e-15,
            "value is next to the double");
  }
}

void fuzz_quantity(std::string_view input) {
  const auto texts = split_line(input);
  const auto left = attempt([&] { return Quantity::parse(texts.first); });
  const auto right = attempt([&] { return Quantity::parse(texts.second); });
  if (left) check_quantity(*left);
  if (!left || !right) return;
  require((*left < *right) == (*right > *left), "order is antisymmetric");
  if (*left < *right) require(left->to_double() <= right->to_double(), "doubles keep the order");
  const auto sum = attempt<InvalidArgument>([&] { return *left + *right; });
  if (!sum) return;
  check_quantity(*sum);
  require(*right + *left == *sum, "sums commute");
  require((*sum > *left) == (*right > Quantity("0")), "a positive amount makes more");
  const auto back = attempt<InvalidArgument>([&] { return *sum - *right; });
  require(!back || *back == *left, "subtracting undoes adding");
}

void fuzz_time(std::string_view input) {
  const auto [stamp, span] = split_line(input);
  const auto time = attempt([text = stamp] { return Time::parse(text); });
  const auto micro = attempt([text = stamp] { return MicroTime::parse(text); });
  require(time.has_value() == micro.has_value(), "both kinds of time take the same texts");
  if (time) {
    require(Time::parse(time->to_string()) == *time, "a Time reads back");
    require(MicroTime::parse(micro->to_string()) == *micro, "a MicroTime reads back");
    require(MicroTime::from_unix(time->unix_seconds(), micro->nanos()) == *micro,
            "both kinds of time agree on the second");
  }
  if (const auto duration = attempt([text = span] { return parse_duration(text); })) {
    require(parse_duration(format_duration(*duration)) == *duration, "a duration reads back");
  }
}

void check_label_selector(const Selector& selector) {
  require(Selector::parse(selector.to_string()) == selector, "a selector reads back");
  require((selector & selector) == selector, "a repeated term adds nothing");
  std::map<std::string, std::string> labels;
  for (const Selector::Term& term : selector.terms()) {
    if (!term.values.empty()) labels[term.key] = term.values.back();
  }
  require(!(selector & Selector::nothing()).matches(labels), "nothing matches nothing");
  require(Selector(labels).matches(labels), "labels match themselves");
  if (const auto form = attempt<InvalidArgument>([&] { return selector.to_label_selector(); })) {
    require(Selector(*form) == selector, "a LabelSelector says the same");
  }
}

void fuzz_selector(std::string_view input) {
  if (const auto labels = attempt<InvalidArgument>([&] { return Selector::parse(input); })) {
    check_label_selector(*labels);
  }
  if (const auto fields = attempt<InvalidArgument>([&] { return FieldSelector::parse(input); })) {
    require(FieldSelector::parse(fields->to_string()) == *fields, "a field selector reads back");
  }
  const FieldSelector one = FieldSelector::equals("metadata.name", std::string(input));
  require(FieldSelector::parse(one.to_string()) == one, "any text stays one value");
}

void fuzz_request(std::string_view input) {
  const auto names = split_line(input);
  const ObjectKey key{std::string(names.first), std::string(names.second)};
  const ApiResource pods{.version = "v1", .kind = "Pod", .plural = "pods"};
  const auto request = attempt<InvalidArgument>([&] {
    return RestRequest(HttpMethod::get, pods, key, "log").query(key.name, input).to_http();
  });
  if (!request) return;
  const boost::urls::url_view url = boost::urls::parse_origin_form(request->target).value();
  Texts wanted{"api", "v1", "pods", key.name, "log"};
  if (!key.namespace_.empty()) wanted.insert(wanted.begin() + 2, {"namespaces", key.namespace_});
  const Texts segments(url.segments().begin(), url.segments().end());
  require(segments == wanted, "a name is one segment of the path");
  require(std::ranges::count(segments, "..") + std::ranges::count(segments, ".") == 0,
          "no segment leads elsewhere");
  require(url.encoded_params().size() == 1, "a value adds no parameter");
  const auto parameter = *url.encoded_params().begin();
  require(parameter.key.decode() == key.name && parameter.value.decode() == input,
          "a parameter arrives as it was given");
}

}  // namespace

std::vector<Target> value_targets() {
  return {
      {"quantity", fuzz_quantity,
       [] { return Texts{"100m\n1.5Gi", "-129e6\n+.1", "7Ei\n1n", "12345678901234567E\n1e3"}; },
       "Ki Mi Ti Pi u k M G T P E e-9 e999 9223372036854775807 99999999999999999999"},
      {"time", fuzz_time,
       [] {
         return Texts{"2024-02-29T03:04:05Z\n1h2m3.5s", "0001-01-01T00:00:00.000001-07:30\n-2ms",
                      "9999-12-31T23:59:59.9999999999+01:00\n2562047h47m16.854775807s"};
       },
       "ns us \u00b5s \u03bcs 0000 1970"},
      {"selector", fuzz_selector,
       [] { return Texts{"a=b,example.com/c!=d", "tier==web", "metadata.name=x,spec.y!="}; },
       R"(in notin in(a,b) !k k>1 k<-1 () \, \= \\)"},
      {"request", fuzz_request, [] { return Texts{"web\nblog", "\nsystem:a b?c#d&e=f+\r\n"}; },
       ".. %2F %0d%0a ;"},
  };
}

}  // namespace kubeloop::fuzz
