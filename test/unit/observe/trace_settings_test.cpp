#include "observe/trace_settings.hpp"

#include <cstdlib>
#include <kubeloop/base/error.hpp>
#include <kubeloop/loop/manual_loop.hpp>

#include "support/catch.hpp"
#include "support/recorded_log.hpp"

namespace kubeloop::trace_settings_test {
namespace {

using namespace std::chrono_literals;
using Variables = std::map<std::string, std::string>;

constexpr const char* endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT";
constexpr const char* traces_endpoint = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT";

struct Read {
  test::RecordedLog log;
  std::optional<detail::TraceSettings> settings;

  explicit Read(const Variables& variables)
      : settings(detail::read_trace_settings(variables, log.logger())) {}

  [[nodiscard]] const detail::TraceSettings& on() const {
    if (!settings) throw Error("tracing is off: " + log.text());
    return *settings;
  }
};

Read with_endpoint(Variables variables) {
  variables.emplace(endpoint, "http://collector.test:4318");
  return Read(variables);
}

TEST_CASE("tracing is off, and says nothing, unless the variables ask for it", "[traces]") {
  for (const Read& read :
       {Read({}), Read(Variables{{"OTEL_SERVICE_NAME", "shop"}}), Read(Variables{{endpoint, " "}}),
        Read(Variables{{"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", "http://a.test"}}),
        with_endpoint({{"OTEL_SDK_DISABLED", "TRUE"}}),
        with_endpoint({{"OTEL_TRACES_EXPORTER", "None"}})}) {
    CHECK_FALSE(read.settings);
    CHECK(read.log.text().empty());
  }
  CHECK(with_endpoint({{"OTEL_SDK_DISABLED", "false"}}).settings);
  CHECK(Read(Variables{{"OTEL_TRACES_EXPORTER", "otlp"}}).on().collector.server ==
        "http://localhost:4318");
}

TEST_CASE("the collector's URL is made as the specification says", "[traces]") {
  struct Case {
    const char* variable;
    const char* given;
    const char* server;
    const char* target;
  };
  for (const Case& each :
       std::vector<Case>{{endpoint, "http://a.test:4318", "http://a.test:4318", "/v1/traces"},
                         {endpoint, "https://a.test/otlp/\n", "https://a.test", "/otlp/v1/traces"},
                         {endpoint, "http://[::1]:4318/a%20b?key=1", "http://[::1]:4318",
                          "/a%20b/v1/traces?key=1"},
                         {endpoint, "http://me:word@a.test", "http://me:word@a.test", "/v1/traces"},
                         {traces_endpoint, "http://b.test:4318", "http://b.test:4318", "/"},
                         {traces_endpoint, "http://b.test/spans/", "http://b.test", "/spans/"}}) {
    const Read read = with_endpoint({{each.variable, each.given}});
    CHECK(read.on().collector.server == each.server);
    CHECK(read.on().collector.target == each.target);
  }
}

TEST_CASE("every setting for traces is read, and its own name beats the general one", "[traces]") {
  const Read read = with_endpoint({
      {"OTEL_EXPORTER_OTLP_HEADERS", "lost=1"},
      {"OTEL_EXPORTER_OTLP_TRACES_HEADERS", "Authorization = Basic%20a+b== , x-team=a b%2Cc,"},
      {"OTEL_EXPORTER_OTLP_TIMEOUT", "1500"},
      {"OTEL_EXPORTER_OTLP_TRACES_TIMEOUT", ""},
      {"OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"},
      {"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/protobuf"},
      {"OTEL_EXPORTER_OTLP_COMPRESSION", "GZIP"},
      {"OTEL_EXPORTER_OTLP_CERTIFICATE", "ca.pem"},
      {"OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", "tls.crt"},
      {"OTEL_EXPORTER_OTLP_TRACES_CLIENT_KEY", "tls.key"},
      {"OTEL_RESOURCE_ATTRIBUTES", "service.name=lost,team=a%3Db,empty="},
      {"OTEL_SERVICE_NAME", "shop"},
      {"OTEL_TRACES_SAMPLER", "TraceIdRatio"},
      {"OTEL_TRACES_SAMPLER_ARG", "0.25"},
      {"OTEL_PROPAGATORS", "none"},
      {"OTEL_BSP_SCHEDULE_DELAY", "0"},
      {"OTEL_BSP_EXPORT_TIMEOUT", "0"},
      {"OTEL_BSP_MAX_QUEUE_SIZE", "100"},
      {"OTEL_ATTRIBUTE_COUNT_LIMIT", "5"},
      {"OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "7"},
      {"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "9"},
  });
  const auto& [collector, batch, sampler, limits, propagates, resource] = read.on();
  CHECK(read.log.text().empty());
  CHECK(collector.headers.get("authorization") == "Basic a+b==");
  CHECK(collector.headers.get("x-team") == "a b,c");
  CHECK_FALSE(collector.headers.get("lost"));
  CHECK(collector.timeout == 1500ms);
  CHECK(collector.gzip);
  CHECK(collector.ca_file + collector.certificate_file + collector.key_file ==
        "ca.pemtls.crttls.key");
  CHECK(resource == Variables{{"service.name", "shop"}, {"team", "a=b"}, {"empty", ""}});
  CHECK(sampler.ratio == 0.25);
  CHECK_FALSE(sampler.follows_caller);
  CHECK_FALSE(propagates);
  CHECK(batch.delay == 0s);
  CHECK(batch.timeout == forever);
  CHECK(batch.most_waiting == 100);
  CHECK(batch.size == 100);
  CHECK(limits.attributes == 7);
  CHECK(limits.characters == 9);
}

TEST_CASE("a bad setting for traces is named and ignored, and no credential is repeated",
          "[traces]") {
  for (const auto& [name, value] : std::vector<std::pair<std::string, std::string>>{
           {"OTEL_SDK_DISABLED", "1"},
           {"OTEL_EXPORTER_OTLP_HEADERS", "a=1,Bearer hunter2"},
           {"OTEL_EXPORTER_OTLP_HEADERS", "Authorization: Basic hunter2=="},
           {"OTEL_EXPORTER_OTLP_HEADERS", "a=hunter2%0D%0AInjected: 1"},
           {"OTEL_EXPORTER_OTLP_HEADERS", "a=hunter2%"},
           {"OTEL_EXPORTER_OTLP_TIMEOUT", "10s"},
           {"OTEL_EXPORTER_OTLP_TIMEOUT", "-1"},
           {"OTEL_EXPORTER_OTLP_TIMEOUT", "99999999999999999999"},
           {"OTEL_EXPORTER_OTLP_PROTOCOL", "http/json"},
           {"OTEL_EXPORTER_OTLP_COMPRESSION", "zstd"},
           {"OTEL_RESOURCE_ATTRIBUTES", "a=1,=hunter2"},
           {"OTEL_TRACES_EXPORTER", "console, otlp"},
           {"OTEL_TRACES_SAMPLER", "parentbased_jaeger_remote"},
           {"OTEL_TRACES_SAMPLER_ARG", "nan"},
           {"OTEL_TRACES_SAMPLER_ARG", "1.5"},
           {"OTEL_PROPAGATORS", "b3"},
           {"OTEL_BSP_MAX_QUEUE_SIZE", "0"}}) {
    CAPTURE(name, value);
    Variables variables{{"OTEL_TRACES_SAMPLER", "parentbased_traceidratio"}};
    variables[name] = value;
    const Read read = with_endpoint(variables);
    CHECK_THAT(read.log.text(LogLevel::warning),
               mentions("is ignored variable=" + name + ' ') && !mentions("hunter2"));
    const auto& [collector, batch, sampler, limits, propagates, resource] = read.on();
    CHECK((collector.headers.begin() == collector.headers.end() && resource.empty()));
    CHECK((collector.timeout == 10s && !collector.gzip && batch.most_waiting == 2048));
    CHECK((sampler.ratio == 1 && sampler.follows_caller && propagates));
  }
}

TEST_CASE("tracing stays off where spans could not go as the variables ask", "[traces]") {
  for (const auto& [name, value] : std::vector<std::pair<std::string, std::string>>{
           {endpoint, "collector.test:4318/hunter2"},
           {endpoint, "http:///hunter2"},
           {traces_endpoint, "http://me:hunter2 @a.test"},
           {"OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"},
           {"OTEL_TRACES_EXPORTER", "zipkin"}}) {
    const Read read = with_endpoint({{name, value}});
    CHECK_FALSE(read.settings);
    CHECK_THAT(read.log.text(),
               mentions("tracing is off variable=" + name) && !mentions("hunter2"));
  }
}

std::optional<detail::TraceContext> context_in(const std::vector<Headers::Field>& fields) {
  Headers headers;
  for (const auto& [name, value] : fields) headers.add(name, value);
  return detail::read_trace_context(headers);
}

TEST_CASE("a traceparent is read by the W3C's rules", "[traces]") {
  const std::string ids = "-0123456789abcdef00000000000000aa-00000000000000bb-";
  const auto read = [](const std::string& text) {
    const auto context = context_in({{"TraceParent", text}});
    return context ? context->traceparent() : "none";
  };
  CHECK(read("00" + ids + "01") == "00" + ids + "01");
  CHECK(read("00" + ids + "02") == "00" + ids + "00");
  CHECK(read("cc" + ids + "09-more") == "00" + ids + "01");
  for (const std::string& bad : std::vector<std::string>{
           "", "00" + ids + "1", "00" + ids + "01-more", "cc" + ids + "01.more", "ff" + ids + "01",
           "00" + ids + "0A", "00" + ids + "+1",
           "00-" + std::string(32, '0') + "-00000000000000bb-01",
           "00-" + std::string(32, 'a') + "-0000000000000000-01"}) {
    CHECK(read(bad) == "none");
  }
  const Headers::Field parent{"traceparent", "00" + ids + "01"};
  CHECK_FALSE(context_in({parent, parent}));
  const auto state = [&](const std::string& first, const std::string& second) {
    return context_in({parent, {"tracestate", first}, {"tracestate", second}})
        .value_or(detail::TraceContext{.state = "none"})
        .state;
  };
  CHECK(state("a=1", "b=2") == "a=1,b=2");
  CHECK(state("a=1", "b=" + std::string(600, 'x')) == "a=1");
  CHECK(state("b=" + std::string(600, 'x'), "a=1").empty());
}

TEST_CASE("a sampler keeps its share of traces, and may follow the caller", "[traces]") {
  const ManualLoop manual;
  const auto kept = [&](const detail::Sampler& sampler, std::optional<bool> caller = {}) {
    std::optional<detail::TraceContext> context;
    if (caller) context = {.sampled = *caller};
    int count = 0;
    for (int trace = 0; trace < 4000; ++trace) {
      count += sampler.samples({1, manual.loop().random()}, context) ? 1 : 0;
    }
    return count;
  };
  CHECK(kept({.ratio = 1}) == 4000);
  CHECK(kept({.ratio = 0}) == 0);
  CHECK(std::abs(kept({.ratio = 0.25}) - 1000) < 100);
  CHECK(kept({.ratio = 0}, true) == 4000);
  CHECK(kept({.ratio = 1}, false) == 0);
  CHECK(kept({.ratio = 1, .follows_caller = false}, false) == 4000);
}

}  // namespace
}  // namespace kubeloop::trace_settings_test
