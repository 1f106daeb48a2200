#include "observe/span_exporter.hpp"

#include <kubeloop/loop/manual_loop.hpp>

#include "support/catch.hpp"
#include "support/received_spans.hpp"
#include "support/recorded_log.hpp"
#include "support/scripted_server.hpp"

namespace kubeloop::span_exporter_test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

struct Rig {
  ManualLoop manual;
  test::RecordedLog log;
  Metrics metrics;
  std::shared_ptr<test::ScriptedServer> collector = std::make_shared<test::ScriptedServer>();
  std::shared_ptr<detail::Tracer> tracer;
  detail::SpanExporter exporter{manual.loop(), tracer, collector, metrics, log.logger()};

  explicit Rig(const detail::BatchSettings& batch = {})
      : tracer(std::make_shared<detail::Tracer>(detail::TraceSettings{.batch = batch}, metrics)) {
    manual.spawn(exporter.run());
  }
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() { manual.stop(); }

  void end_spans(int count) {
    for (int index = 0; index < count; ++index) {
      detail::OpenSpan(tracer, manual.loop(), {.name = "step"}).end();
    }
    manual.run_until_idle();
  }
  [[nodiscard]] double exported() const {
    return metrics.counter("kubeloop_exported_spans_total", "Help.").value();
  }
  [[nodiscard]] double dropped(const std::string& reason) const {
    return detail::dropped_spans(metrics, reason).value();
  }
  Duration time_to_flush() {
    const TimePoint start = manual.loop().now();
    manual.run(exporter.flush());
    return manual.loop().now() - start;
  }
};

TEST_CASE("a full batch of spans goes at once, and the rest after the delay", "[traces]") {
  Rig rig({.size = 10});
  rig.collector->reply(200, "");
  rig.collector->reply(202, "<html>");
  rig.end_spans(9);
  CHECK(rig.collector->requests.empty());
  rig.end_spans(4);
  CHECK(rig.exported() == 10);
  rig.manual.advance(4999ms);
  CHECK(rig.exported() == 10);
  rig.manual.advance(1ms);
  CHECK(rig.exported() == 13);
  CHECK(rig.log.text().empty());
  // An idle exporter does not wake.
  CHECK_FALSE(rig.manual.fire_next_alarm());
}

TEST_CASE("a batch is sent again only where OTLP says so, and as late as asked", "[traces]") {
  Rig rig({.size = 2});
  rig.collector->reply({.failure = TransportError::Cause::unreachable});
  rig.collector->reply({.status = 429, .headers = {{"Retry-After", "12"}}});
  rig.collector->reply(200, "");
  rig.end_spans(2);
  rig.manual.advance(12s);
  CHECK(rig.collector->requests.size() == 2);
  rig.manual.advance(2s);
  CHECK(rig.exported() == 2);
  CHECK(rig.collector->requests.at(0).body == rig.collector->requests.at(2).body);
  CHECK(rig.log.text() ==
        "cannot export spans, so some may be dropped error=scripted failure\n"
        "spans are exported again\n");

  rig.collector->reply(401, "no such token: hunter2");
  rig.collector->reply(500, "");
  // A partial success, which rejects one.
  rig.collector->reply(200, "\x0a\x02\x08\x01");
  rig.end_spans(6);
  rig.manual.advance(1min);
  CHECK(rig.collector->requests.size() == 6);
  CHECK(rig.dropped("export_failed") == 4);
  CHECK(rig.dropped("rejected") == 1);
  CHECK(rig.exported() == 3);
  CHECK_THAT(rig.log.text(), mentions("the collector answered 401") && !mentions("hunter2"));
}

TEST_CASE("a silent collector costs a bounded queue, and each span is accounted for", "[traces]") {
  Rig rig({.most_waiting = 40, .size = 10});
  for (int second = 0; second < 100; ++second) {
    rig.end_spans(10);
    rig.manual.advance(1s);
    REQUIRE(rig.tracer->queue().size() <= 40);
  }
  CHECK(rig.collector->requests.size() < 15);
  rig.manual.advance(10min);
  CHECK(rig.dropped("queue_full") > 900);
  CHECK(rig.dropped("queue_full") + rig.dropped("export_failed") == 1000);
  CHECK(rig.log.text() ==
        "cannot export spans, so some may be dropped error=timed out after 10s\n");
}

TEST_CASE("large spans fill the queue by their bytes", "[traces]") {
  const Metrics metrics;
  detail::SpanQueue queue({.most_waiting = 100, .size = 20}, metrics);
  for (int span = 0; span < 100; ++span) {
    queue.push(std::string(10 * detail::SpanQueue::bytes_for_each, 'x'));
  }
  CHECK(queue.size() == 10);
  CHECK(detail::dropped_spans(metrics, "queue_full").value() == 90);
  CHECK(queue.has_full_batch());
  CHECK(queue.take().size() == 2);
}

TEST_CASE("the last spans are sent at once, and a bad collector does not hold up the end",
          "[traces]") {
  Rig rig({.size = 2});
  SECTION("a good one") {
    rig.collector->reply(200, "");
    rig.end_spans(1);
    CHECK(rig.time_to_flush() == 0s);
    CHECK(rig.exported() == 1);
  }
  SECTION("one that refuses connections") {
    rig.collector->reply({.failure = TransportError::Cause::unreachable});
    rig.end_spans(1);
    CHECK(rig.time_to_flush() == 0s);
  }
  SECTION("one that has been slow") {
    rig.end_spans(3);
    rig.manual.advance(1s);
    CHECK(rig.time_to_flush() == 0s);
  }
  SECTION("one that falls silent only now") {
    rig.end_spans(1);
    CHECK(rig.time_to_flush() == 250ms);
  }
}

TEST_CASE("a span's attributes are limited in number and length, and are valid UTF-8", "[traces]") {
  const ManualLoop manual;
  const auto tracer = std::make_shared<detail::Tracer>(
      detail::TraceSettings{.limits = {.attributes = 2, .characters = 3}}, Metrics());
  detail::OpenSpan span(tracer, manual.loop(), {.name = "bad \xff name"});
  span.set("long", "old"s);
  span.set("broken", "a\xc3"s);
  span.set("third", true);
  span.set("long", "ééééé"s);
  span.end();
  span.end();
  test::ReceivedSpans spans;
  spans.add(tracer->queue().take());
  REQUIRE(spans.tree() == "bad \uFFFD name");
  CHECK(spans.all[0].attributes ==
        std::map<std::string, std::string>{{"long", "ééé"}, {"broken", "a\uFFFD"}});
  CHECK(spans.all[0].dropped_attributes == 1);
}

}  // namespace
}  // namespace kubeloop::span_exporter_test
