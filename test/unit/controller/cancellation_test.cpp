// Each test runs an operation again and again, and cancels it one step of the loop later each time.
#include <algorithm>
#include <filesystem>
#include <kubeloop/api/coordination/v1.hpp>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/cache/informer.hpp>
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/http/transport.hpp>
#include <kubeloop/manager/manager.hpp>

#include "loop/live_tasks.hpp"
#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/http2_server.hpp"
#include "support/socket_loop.hpp"

namespace kubeloop::cancellation_test {
namespace {

using api::coordination::v1::Lease;
using api::core::v1::ConfigMap;
using api::core::v1::Secret;

/// Makes a fake server take its time, refuse when told to, and count the replies that are open.
class Front final : public RoundTripper {
 public:
  explicit Front(const Loop& loop) : server(loop) {}

  fake::ApiServer server;
  /// How many of the next requests get 429 and a Retry-After.
  int refusals = 0;
  int requests = 0;
  int open_replies = 0;

  Task<HttpResponse> round_trip(HttpRequest request) override {
    ++requests;
    co_await yield();
    if (refusals > 0) {
      --refusals;
      HttpResponse refusal{.status = 429, .body = make_body("")};
      refusal.headers.add("Retry-After", "1");
      co_return refusal;
    }
    HttpResponse response = co_await server.round_trip(std::move(request));
    response.body = std::make_unique<Reply>(*this, std::move(response.body));
    co_return response;
  }

 private:
  class Reply final : public BodyReader {
   public:
    Reply(Front& front, std::unique_ptr<BodyReader> body) : front_(front), body_(std::move(body)) {
      ++front_.open_replies;
    }
    Reply(const Reply&) = delete;
    Reply& operator=(const Reply&) = delete;
    ~Reply() override { --front_.open_replies; }

    Task<std::string_view> read() override {
      co_await yield();
      co_return co_await body_->read();
    }

   private:
    Front& front_;
    std::unique_ptr<BodyReader> body_;
  };
};

/// Counts what a client hands to its transport.
struct Tally final : RoundTripper {
  Task<HttpResponse> round_trip(HttpRequest request) override {
    ++requests;
    co_return co_await next->round_trip(std::move(request));
  }

  std::shared_ptr<RoundTripper> next;
  int requests = 0;
};

std::ptrdiff_t open_descriptors() {
  const std::filesystem::directory_iterator open("/dev/fd");
  return std::distance(begin(open), end(open));
}

enum class Ending : std::uint8_t { cancelled, complete };

/// Any other ending fails the test.
Task<> note_ending(Task<> task, Ending& ending) {
  co_await std::move(task);
  ending = Ending::complete;
}

/// Runs `task` for that many steps, to its end or until `far_enough`, cancels it, and lets it end.
/// Gives whether it had got far enough.
bool cancel_after(
    test::SocketLoop& sockets, int steps, Task<> task, const std::function<bool()>& far_enough,
    const std::function<void()>& on_cancel = [] {}) {
  Ending ending = Ending::cancelled;
  auto running = sockets.spawn(note_ending(std::move(task), ending));
  bool reached = false;
  sockets.run_until([&] {
    reached = far_enough() || ending == Ending::complete;
    return reached || steps-- == 0;
  });
  // The cancellation is queued behind what is ready now, and so is this.
  sockets.loop().post(on_cancel);
  running.stop();
  // Throws what it failed with, if that was not the cancellation.
  sockets.run_ready();
  return reached;
}

/// A cluster behind TLS, with one ConfigMap.
class Cluster {
 public:
  explicit Cluster(bool http2) {
    const HttpServerOptions options{.identity = ca_.server(), .logger = Logger(nullptr)};
    if (http2) {
      http2_.emplace(sockets.loop(), front, options);
    } else {
      http1_.emplace(sockets.loop(), front, options);
    }
    url_ = "https://127.0.0.1:" + std::to_string(http2_ ? http2_->port() : http1_->port());
    serving_.emplace(sockets, http2_ ? http2_->run() : http1_->run());
    sockets.run(Client(sockets.loop(), front)
                    .resource<ConfigMap>("default")
                    .create({.metadata = {.name = "first"}}));
    sockets.run_ready();
    front->requests = 0;
  }

  /// Gives each attempt a new client, which has still to dial. Goes on until one returns true.
  void try_every_step(const std::function<bool(const ResourceClient<ConfigMap>&, int)>& attempt) {
    const std::size_t tasks = detail::live_tasks();
    const std::ptrdiff_t descriptors = open_descriptors();
    int steps = 0;
    for (bool far_enough = false; !far_enough; ++steps) {
      CAPTURE(steps);
      {
        tally_->next =
            make_transport(sockets.loop(), {.server = url_, .tls = {.ca_pem = ca_.pem()}});
        const Client client(sockets.loop(), tally_, {.qps = 1, .burst = 1, .log = Logger(nullptr)});
        const auto maps = client.resource<ConfigMap>("default");
        far_enough = attempt(maps, steps);
        front->refusals = 0;
        REQUIRE(sockets.run(maps.get("first")).metadata.name == "first");
        // Both ends of the one connection that the client keeps.
        sockets.run_until(
            [&] { return front->open_replies == 0 && open_descriptors() == descriptors + 2; });
      }
      tally_->next.reset();
      sockets.run_until(
          [&] { return detail::live_tasks() == tasks && open_descriptors() == descriptors; });
      // The transport has sent nothing twice.
      REQUIRE(std::exchange(front->requests, 0) <= std::exchange(tally_->requests, 0));
    }
    CHECK(steps > 30);
  }

  /// As `cancel_after`, and checks that the client tries nothing more, then or later. A
  /// cancellation takes a step to enter a task group, so a task with one may still send the
  /// `planned` requests.
  bool cancel(
      int steps, Task<> task, const std::function<bool()>& far_enough = [] { return false; },
      int planned = 0) {
    int sent = 0;
    const bool reached =
        cancel_after(sockets, steps, std::move(task), far_enough, [&] { sent = tally_->requests; });
    const int at_the_end = tally_->requests;
    REQUIRE(at_the_end <= std::max(sent, planned));
    sockets.advance(std::chrono::seconds(5));
    REQUIRE(tally_->requests == at_the_end);
    return reached;
  }

  test::SocketLoop sockets{test::SocketLoop::Clock::held};
  std::shared_ptr<Front> front = std::make_shared<Front>(sockets.loop());

 private:
  test::CertificateAuthority ca_;
  std::shared_ptr<Tally> tally_ = std::make_shared<Tally>();
  std::optional<HttpServer> http1_;
  std::optional<test::Http2Server> http2_;
  std::string url_;
  std::optional<test::SocketLoop::Background> serving_;
};

Task<> write_then_read(ResourceClient<ConfigMap> maps, std::string text) {
  co_await maps.apply({.metadata = {.name = "first"}, .data = {{"text", text}}});
  const ConfigMap map = co_await maps.get("first");
  CHECK(map.data.at("text") == text);
}

TEST_CASE("a request can be cancelled while it dials, is paced, retries or reads", "[cancel]") {
  Cluster cluster(GENERATE(false, true));
  cluster.try_every_step([&](const auto& maps, int steps) {
    cluster.front->refusals = 1;
    return cluster.cancel(steps, write_then_read(maps, std::to_string(steps)));
  });
}

Task<> watch_to_the_end(ResourceClient<ConfigMap> maps, Front& front) {
  auto watch = co_await maps.watch();
  const auto event = co_await watch.next();
  CHECK(event.value().object.metadata.name == "first");
  front.server.close_watches();
  const auto end = co_await watch.next();
  CHECK_FALSE(end.has_value());
}

TEST_CASE("a watch can be cancelled at every step", "[cancel]") {
  Cluster cluster(GENERATE(false, true));
  cluster.try_every_step([&](const auto& maps, int steps) {
    return cluster.cancel(steps, watch_to_the_end(maps, *cluster.front));
  });
}

TEST_CASE("an informer can be cancelled at every step, and is not current after", "[cancel]") {
  const bool http2 = GENERATE(false, true);
  Cluster cluster(http2);
  cluster.try_every_step([&](const auto& maps, int steps) {
    // Each way of listing, with one of the protocols.
    const Informer<ConfigMap> informer(maps, {.listing = {.watch_list = http2}});
    const auto is_current = [&] { return informer.detail_core()->is_current(); };
    const bool far_enough = cluster.cancel(steps, informer.run(), is_current, http2 ? 1 : 2);
    CHECK_FALSE(is_current());
    if (informer.has_synced()) CHECK(informer.lister().size() == 1);
    return far_enough;
  });
}

struct Progress {
  int begun = 0;
  int finished = 0;
};

class Copier final : public Reconciler<ConfigMap> {
 public:
  explicit Copier(Progress& progress) : progress_(progress) {}

 private:
  void setup(Setup& setup) override {
    setup.owns<Secret>();
    setup.records_events();
  }

  Task<Result> reconcile(const ConfigMap& map, Context& context) override {
    ++progress_.begun;
    co_await context.apply_owned(
        Secret{.metadata = {.name = map.metadata.name, .labels = {{"run", map.data.at("run")}}}});
    context.record(EventType::normal, "Copied", "");
    ++progress_.finished;
    co_return Result::done();
  }

  Progress& progress_;
};

TEST_CASE("a manager that is stopped at any step ends its reconciles and frees its Lease",
          "[cancel]") {
  test::SocketLoop sockets(test::SocketLoop::Clock::held);
  auto front = std::make_shared<Front>(sockets.loop());
  const Client client(sockets.loop(), front);
  const std::size_t tasks = detail::live_tasks();
  int steps = 0;
  for (bool far_enough = false; !far_enough; ++steps) {
    CAPTURE(steps);
    sockets.run(client.resource<ConfigMap>("default").apply(
        {.metadata = {.name = "first"}, .data = {{"run", std::to_string(steps)}}}));
    Progress progress;
    Manager manager({.name = "copier", .leader_elect = true, .log = Logger(nullptr)});
    manager.add<Copier>(progress);
    const TimePoint start = sockets.loop().now();
    far_enough = cancel_after(sockets, steps, manager.run([&](const Loop&) { return front; }),
                              [&] { return progress.finished > 0; });

    REQUIRE(progress.finished == progress.begun);
    REQUIRE(sockets.loop().now() - start < ManagerOptions().shutdown_grace);
    REQUIRE(detail::live_tasks() == tasks);
    REQUIRE(front->open_replies == 0);
    const auto lease = sockets.run(client.resource<Lease>("default").find("copier"));
    if (lease) REQUIRE(lease->spec.holder_identity.value_or("").empty());
  }
  CHECK(steps > 30);
}

}  // namespace
}  // namespace kubeloop::cancellation_test
