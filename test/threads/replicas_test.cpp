// The threads that a manager starts for itself: the election's, and the endpoints'.
#include <atomic>
#include <kubeloop/api/coordination/v1.hpp>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/config/cluster_config.hpp>
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/http/server.hpp>
#include <kubeloop/http/transport.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <kubeloop/operator.hpp>

#include "support/catch.hpp"
#include "support/eventually.hpp"
#include "support/recorded_log.hpp"

namespace kubeloop::test::replicas_test {
namespace {

using namespace std::chrono_literals;
using api::coordination::v1::Lease;
using api::core::v1::ConfigMap;
using api::core::v1::Secret;

/// Keeps the write fence, the queue and the metrics busy.
class Busy final : public Reconciler<ConfigMap> {
 public:
  explicit Busy(std::atomic<int>& rounds) : rounds_(rounds) {}

 private:
  void setup(Setup& setup) override { setup.owns<Secret>(); }

  Task<Result> reconcile(const ConfigMap& map, Context& context) override {
    co_await context.client().resource<Secret>("default").apply(
        {.metadata = {.name = map.metadata.name}});
    ++rounds_;
    co_return Result::after(5ms);
  }

  std::atomic<int>& rounds_;
};

Task<std::string> read_page(std::string url, std::string path) {
  const auto transport = make_transport(co_await this_loop(), {.server = std::move(url)});
  const HttpResponse response = co_await transport->round_trip({.target = std::move(path)});
  co_return co_await read_all(*response.body, max_reply_size);
}

class Replica {
 public:
  Replica(const ClusterConfig& config, const std::string& identity)
      : manager_({.name = "busy",
                  .leader_elect = true,
                  // No load on the machine costs this Lease.
                  .election = {.identity = identity,
                               .lease_duration = 10min,
                               .renew_deadline = 5min,
                               .retry_period = 20ms},
                  .observe = {.metrics_address = "127.0.0.1:0",
                              .metrics_secure = false,
                              .debug_endpoint = true,
                              .health_address = "127.0.0.1:0",
                              .blocked_loop_warning = 50ms},
                  .log = log_.logger()}) {
    manager_.add_per_core([this] { return std::make_unique<Busy>(rounds); }, 2);
    thread.spawn(note_loss(manager_.run(config)));
    REQUIRE(eventually([this] { return !url_of("health probes").empty(); }));
  }

  /// Reads every page, and gives whether they show a leader that is ready.
  bool leads(LoopThread& reader) const {
    const std::string url = url_of("metrics");
    CHECK_THAT(reader.run(read_page(url, "/debug/controllers")), mentions("configmap"));
    const std::string metrics = reader.run(read_page(url, "/metrics"));
    return reader.run(read_page(url_of("health probes"), "/readyz")).starts_with("ok") &&
           metrics.find("leader_election_master_status{name=\"busy\"} 1") != std::string::npos;
  }

 private:
  [[nodiscard]] std::string url_of(const std::string& what) const {
    const std::string text = log_.text(LogLevel::info);
    const std::size_t line = text.find("serving " + what);
    if (line == std::string::npos) return {};
    const std::size_t start = text.find("http://", line);
    return text.substr(start, text.find('\n', start) - start);
  }

  Task<> note_loss(Task<> running) {
    try {
      co_await std::move(running);
    } catch (const NotLeader&) {
      lost = true;
    }
  }

  RecordedLog log_;
  Manager manager_;

 public:
  std::atomic<int> rounds = 0;
  std::atomic<bool> lost = false;
  LoopThread thread;
};

TEST_CASE("replicas are elected, hand over and lose a Lease while they are scraped", "[threads]") {
  LoopThread serving;
  HttpServer server(serving.loop(), std::make_shared<fake::ApiServer>(serving.loop()));
  serving.spawn(server.run());
  // Before the server goes, also if the test throws.
  const auto stop = [](LoopThread* thread) { thread->stop(); };
  const std::unique_ptr<LoopThread, decltype(stop)> stopping(&serving, stop);
  const ClusterConfig config{.server = server.url()};
  LoopThread testing;
  const Client client(testing.loop(), config);
  for (const char* name : {"a", "b", "c", "d"}) {
    testing.run(client.resource<ConfigMap>("default").create({.metadata = {.name = name}}));
  }

  Replica first(config, "first");
  CHECK(eventually([&] { return first.leads(testing) && first.rounds > 20; }));
  Replica second(config, "second");
  CHECK(eventually(
      [&] { return !second.leads(testing) && first.leads(testing) && first.rounds > 60; }));
  CHECK(second.rounds == 0);

  first.thread.stop();
  CHECK(eventually([&] { return second.leads(testing) && second.rounds > 20; }));
  CHECK_FALSE(first.lost);

  testing.run(client.resource<Lease>("default").patch(
      "busy", Patch::merge(parse_json(R"({"spec": {"holderIdentity": "usurper"}})"))));
  CHECK(eventually([&] { return second.lost.load(); }));
  second.thread.stop();
  testing.stop();
}

}  // namespace
}  // namespace kubeloop::test::replicas_test
