#include <cmath>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/loop/timeout.hpp>
#include <kubeloop/observe/metrics.hpp>
#include <thread>

#include "observe/process_metrics.hpp"
#include "observe/queue_metrics.hpp"
#include "observe/request_metrics.hpp"
#include "support/catch.hpp"
#include "support/scripted_server.hpp"

namespace kubeloop::metrics_test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("metrics are written sorted, in Prometheus' text format", "[observe]") {
  const Metrics metrics;
  metrics.gauge("sites", "Sites.").set(3);
  metrics.gauge("sites", "Sites.").add(-1);
  metrics.counter("builds_total", "Builds.", {{"result", "ok"}}).add(2);
  metrics.counter("builds_total", "Builds.", {{"result", "bad"}}).add();
  const Histogram times = metrics.histogram("build_seconds", "Times.", {}, {0.5, 2});
  times.observe(500ms);
  times.observe(4.0);

  CHECK(times.count() == 2);
  CHECK(times.sum() == 4.5);
  CHECK(metrics.text() == R"(# HELP build_seconds Times.
# TYPE build_seconds histogram
build_seconds_count 2
build_seconds_sum 4.5
build_seconds_bucket{le="0.5"} 1
build_seconds_bucket{le="2"} 1
build_seconds_bucket{le="+Inf"} 2
# HELP builds_total Builds.
# TYPE builds_total counter
builds_total{result="bad"} 1
builds_total{result="ok"} 2
# HELP sites Sites.
# TYPE sites gauge
sites 2
)");
}

TEST_CASE("no label value can break a scrape", "[observe]") {
  const Metrics metrics;
  metrics.gauge("sites", "Sites.", {{"name", "a\"} 1\nb\\\xff"}}).set(1);
  CHECK_THAT(metrics.text(), mentions("sites{name=\"a\\\"} 1\\nb\\\\\xEF\xBF\xBD\"} 1\n"));
}

TEST_CASE("a metric that Prometheus could not read is refused", "[observe]") {
  const Metrics metrics;
  metrics.histogram("wait", "Waits.").observe(1s);
  metrics.gauge("load_sum", "Load.").set(1);
  const std::string before = metrics.text();

  CHECK_THROWS_WITH(metrics.counter("my-total", "Help."), mentions("letters, digits"));
  CHECK_THROWS_WITH(metrics.counter("1st", "Help."), mentions("no digit"));
  CHECK_THROWS_WITH(metrics.counter("fine", "Help.", {{"a b", ""}}), mentions("label name"));
  CHECK_THROWS_WITH(metrics.counter("fine", "Two\nlines"), mentions("one line"));
  CHECK_THROWS_WITH(metrics.gauge("wait", "Help."), mentions("another type"));
  CHECK_THROWS_WITH(metrics.gauge("wait_count", "Help."), mentions("the histogram wait"));
  CHECK_THROWS_WITH(metrics.histogram("load", "Help."), mentions("_sum"));
  CHECK_THROWS_WITH(metrics.histogram("wait", "Help.", {}, {1, 2}), mentions("other buckets"));
  CHECK_THROWS_WITH(metrics.histogram("fine", "Help.", {}, {2, 2}), mentions("rise"));
  CHECK_THROWS_WITH(metrics.histogram("fine", "Help.", {{"le", "1"}}), mentions("buckets"));
  CHECK_THROWS_AS(Counter().add(-1), InvalidArgument);
  CHECK_THROWS_AS(Histogram().observe(std::nan("")), InvalidArgument);
  CHECK(metrics.text() == before);
}

TEST_CASE("a removed series is no longer reported, and its holder stays safe", "[observe]") {
  const Metrics metrics;
  const Gauge blog = metrics.gauge("up", "Up.", {{"site", "blog"}});
  metrics.remove("up", {{"site", "blog"}});
  blog.set(1);
  CHECK(metrics.text().empty());
  CHECK(metrics.gauge("up", "Up.", {{"site", "blog"}}).value() == 0);
}

TEST_CASE("a scrape calls a refresher only while it is held", "[observe]") {
  const Metrics metrics;
  auto held = metrics.on_scrape([&] { metrics.counter("scrapes_total", "Scrapes.").add(); });
  CHECK_THAT(metrics.text(), mentions("scrapes_total 1\n"));
  held.reset();
  CHECK_THAT(metrics.text(), mentions("scrapes_total 1\n"));
}

TEST_CASE("threads that count and scrape at once lose nothing", "[observe]") {
  const Metrics metrics;
  const auto count = [&metrics] {
    for (int round = 0; round < 500; ++round) {
      metrics.counter("rounds_total", "Rounds.").add();
      if (round % 100 == 0) static_cast<void>(metrics.text());
    }
  };
  std::thread other(count);
  count();
  other.join();
  CHECK(metrics.counter("rounds_total", "Rounds.").value() == 1000);
}

TEST_CASE("the gauge of tasks counts each from its spawn to its end", "[observe]") {
  const auto tasks = [metrics = Metrics()] {
    detail::refresh_process_metrics(metrics);
    return metrics.gauge("kubeloop_tasks", "Help.").value();
  };
  ManualLoop manual;
  const double before = tasks();
  manual.spawn(sleep_for(std::chrono::seconds(1)));
  manual.spawn(sleep_for(forever));
  CHECK(tasks() == before + 2);
  manual.advance(std::chrono::seconds(1));
  CHECK(tasks() == before + 1);
  manual.stop();
  CHECK(tasks() == before);
}

TEST_CASE("process figures describe this process", "[observe]") {
  const Metrics metrics;
  detail::refresh_process_metrics(metrics);
  const auto figure = [&](const char* name) { return metrics.gauge(name, "Help.").value(); };
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  CHECK(figure("process_resident_memory_bytes") > 1e6);
  CHECK(figure("process_resident_memory_bytes") < figure("process_virtual_memory_bytes"));
  CHECK(figure("process_open_fds") <= figure("process_max_fds"));
  CHECK(std::abs(now.count() - figure("process_start_time_seconds")) < 86400);
  CHECK(metrics.counter("process_cpu_seconds_total", "Help.").value() > 0);
}

TEST_CASE("requests are counted by code, also those with no reply", "[observe]") {
  ManualLoop loop;
  const Metrics metrics;
  const auto server = std::make_shared<test::ScriptedServer>();
  server->reply(409, "");
  server->reply({.failure = TransportError::Cause::unreachable});
  const auto link = detail::observe_api_requests(loop.loop(), metrics, "api:6443", server);

  CHECK(loop.run(link->round_trip({.method = HttpMethod::put})).status == 409);
  CHECK_THROWS_AS(loop.run(link->round_trip({})), TransportError);
  CHECK_THAT(metrics.text(), mentions(R"({code="409",host="api:6443",method="PUT"} 1)"));
  CHECK_THAT(metrics.text(), mentions(R"({code="<error>",host="api:6443",method="GET"} 1)"));
}

TEST_CASE("requests are timed, also those that are given up, but watches are not", "[observe]") {
  ManualLoop loop;
  const Metrics metrics;
  const auto server = std::make_shared<test::ScriptedServer>();
  server->reply(200, "");
  const auto link = detail::observe_api_requests(loop.loop(), metrics, "api", server);
  const auto ask = [&](const char* target) {
    return loop.run(with_timeout(3s, link->round_trip({.target = target})));
  };

  CHECK(ask("/api/v1/pods?watch=true").status == 200);
  CHECK_THROWS_AS(ask("/api/v1/pods?watch=true"), TimeoutError);
  CHECK_THAT(metrics.text(), !mentions("duration") && !mentions("<error>"));
  CHECK_THROWS_AS(ask("/api/v1/pods"), TimeoutError);
  CHECK_THAT(metrics.text(),
             mentions(R"(rest_client_request_duration_seconds_sum{host="api",verb="GET"} 3)") &&
                 mentions(R"({code="<error>",host="api",method="GET"} 1)"));
}

TEST_CASE("a queue's depth counts each due key once, under its highest priority", "[observe]") {
  const Metrics metrics;
  detail::QueueMetrics queue(metrics, "site");
  const TimePoint start;
  const auto figure = [&](const std::string& name, Duration after, const char* priority = nullptr) {
    queue.refresh(start + after);
    MetricLabels labels{{"controller", "site"}, {"name", "site"}};
    if (priority != nullptr) labels["priority"] = priority;
    return metrics.gauge("workqueue_" + name, "Help.", labels).value();
  };
  const ObjectKey a{"web", "a"};
  const ObjectKey b{"web", "b"};
  detail::QueueMetrics::Record of_a;
  detail::QueueMetrics::Record of_b;
  queue.added(of_a, a, -100, start);
  CHECK(figure("depth", 0s, "-100") == 1);
  queue.added(of_a, a, 0, start + 1s);
  queue.added(of_b, b, 0, start + 10s);
  CHECK(figure("depth", 1s, "-100") == 0);
  CHECK(figure("depth", 1s, "0") == 1);
  CHECK(figure("depth", 10s, "0") == 2);

  queue.taken(of_a, a, start + 10s);
  queue.taken(of_b, b, start + 12s);
  CHECK(figure("depth", 13s, "0") == 0);
  CHECK(figure("unfinished_work_seconds", 13s) == 4);
  CHECK(figure("longest_running_processor_seconds", 13s) == 3);
  CHECK_THAT(metrics.text(),
             mentions(R"(queue_duration_seconds_sum{controller="site",name="site"} 12)"));
  CHECK_THAT(metrics.text(), mentions(R"(adds_total{controller="site",name="site"} 2)"));
  queue.finished(of_a, start + 14s);
  CHECK(write_json(queue.describe(start + 14s).at("running").at("first").at(0).at("key")) ==
        R"("web/b")");

  {
    detail::QueueMetrics::Record passing;
    queue.added(passing, a, 0, start);
    CHECK(figure("depth", 14s, "0") == 1);
  }
  CHECK(figure("depth", 14s, "0") == 0);
}

}  // namespace
}  // namespace kubeloop::metrics_test
