// What the runtime promises about writes, on a real server.
#include <atomic>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/loop/channel.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/crd.hpp>
#include <mutex>
#include <set>

#include "support/catch.hpp"
#include "support/control_plane.hpp"
#include "support/scripted_reconciler.hpp"
#include "website/website.hpp"

namespace kubeloop::test::runtime_test {
namespace {

using namespace std::chrono_literals;
using api::core::v1::ConfigMap;

/// A client with which the test makes and reads objects in a namespace of its own.
struct Scene {
  explicit Scene(ControlPlane& control_plane) : plane(control_plane) {}

  template <class T>
  void install() const {
    const std::string crd = to_yaml(crd_for<T>());
    plane.kubectl({"apply", "-f", "-"}, crd);
    plane.kubectl({"wait", "--for=condition=Established", "--timeout=2m", "-f", "-"}, crd);
  }
  template <class T>
  void create_many(int count, T object) {
    for (int index = 0; index < count; ++index) {
      object.metadata.name = "n" + std::to_string(index);
      thread.run(client.resource<T>(space).create(object));
    }
  }
  template <class T>
  std::vector<T> list() {
    return thread.run(client.resource<T>(space).list()).items;
  }

  ControlPlane& plane;
  std::string space = plane.fresh_namespace();
  ClusterConfig config = load_config({.kubeconfig = plane.kubeconfig()});
  LoopThread thread;
  Client client{thread.loop(), config};
};

class Link final : public RoundTripper {
 public:
  using Pass = std::function<Task<HttpResponse>(RoundTripper&, HttpRequest)>;

  static Middleware of(const Pass& pass) {
    return [pass](std::shared_ptr<RoundTripper> next) {
      return std::make_shared<Link>(std::move(next), pass);
    };
  }
  Link(std::shared_ptr<RoundTripper> next, Pass pass)
      : next_(std::move(next)), pass_(std::move(pass)) {}
  Task<HttpResponse> round_trip(HttpRequest request) override {
    return pass_(*next_, std::move(request));
  }

 private:
  std::shared_ptr<RoundTripper> next_;
  Pass pass_;
};

/// Hands on each piece of a body one second after it arrived.
class LateBody final : public BodyReader {
 public:
  LateBody(LoopThread& thread, std::unique_ptr<BodyReader> body) : loop_(thread.loop()) {
    thread.spawn(collect(loop_, std::move(body), pieces_));
  }

  Task<std::string_view> read() override {
    current_ = (co_await pieces_->receive()).value_or(Piece());
    if (current_.first > loop_.now()) co_await sleep_for(current_.first - loop_.now());
    co_return current_.second;
  }

 private:
  using Piece = std::pair<TimePoint, std::string>;

  static Task<> collect(Loop loop, std::unique_ptr<BodyReader> body,
                        std::shared_ptr<Channel<Piece>> pieces) {
    for (bool more = true; more;) {
      const std::string bytes(co_await body->read());
      more = !bytes.empty();
      co_await pieces->send({loop.after(1s), bytes});
    }
  }

  Loop loop_;
  std::shared_ptr<Channel<Piece>> pieces_ = std::make_shared<Channel<Piece>>(100'000);
  Piece current_;
};

TEST_CASE("1,000 objects get no duplicate child while the watch lags, unless reads may be stale",
          "[runtime]") {
  const bool stale = GENERATE(false, true);
  constexpr int count = 1000;
  Scene scene(shared_control_plane());
  scene.install<Widget>();
  scene.create_many(count, Widget{});

  std::mutex mutex;
  std::set<std::string> checked_again;
  std::optional<Manager> manager;
  LoopThread operating;
  const auto delay_watch = [&operating](RoundTripper& next,
                                        HttpRequest request) -> Task<HttpResponse> {
    const bool delayed = request.target.find("configmaps?watch=true") != std::string::npos;
    HttpResponse response = co_await next.round_trip(std::move(request));
    if (delayed) response.body = std::make_unique<LateBody>(operating, std::move(response.body));
    co_return response;
  };
  manager.emplace(ManagerOptions{.namespaces = {scene.space},
                                 .client = {.middleware = {Link::of(delay_watch)}}});
  manager->add<ScriptedReconciler<>>(
      Script<>{.setup =
                   [stale](WidgetSetup& setup) {
                     setup.concurrency(100);
                     setup.owns<ConfigMap>();
                     if (stale) setup.allow_stale_reads();
                   },
               .reconcile = [&](const Widget& object, WidgetContext& context) -> Task<Result> {
                 // It looks twice in a row, so the second look is within the lag however slow the
                 // machine is.
                 for (int look = 0; look < 2; ++look) {
                   if ((co_await context.owned<ConfigMap>()).empty()) {
                     co_await context.create_owned(
                         ConfigMap{.metadata = {.generate_name = object.metadata.name + '-'}});
                   }
                 }
                 const std::scoped_lock lock(mutex);
                 checked_again.insert(object.metadata.name);
                 co_return Result::done();
               }});
  operating.spawn(manager->run(scene.config));
  CHECK(eventually(
      [&] {
        const std::scoped_lock lock(mutex);
        return checked_again.size() == count;
      },
      5min));
  operating.stop();
  const std::size_t children = scene.list<ConfigMap>().size();
  CHECK((stale ? children > count : children == count));
}

TEST_CASE("500 settled Websites cause no write over a resync, nor after a restart", "[runtime]") {
  using website::Website;
  constexpr int count = 500;
  Scene scene(shared_control_plane());
  scene.install<Website>();
  scene.create_many(count, Website{.spec = {.page = "Hello"}});

  struct Tally final : LogSink {
    [[nodiscard]] bool enabled(LogLevel /*level*/) const override { return true; }
    void write(LogLevel /*level*/, std::string_view message,
               std::span<const LogField> fields) override {
      const std::scoped_lock lock(mutex);
      for (const LogField& field : fields) {
        if (message == "reconciled" && field.key == "key") ++reconciles[field.value];
      }
    }
    bool has_seen_each(int times) {
      const std::scoped_lock lock(mutex);
      return reconciles.size() == count &&
             std::ranges::all_of(reconciles,
                                 [times](const auto& key) { return key.second >= times; });
    }
    std::mutex mutex;
    std::map<std::string, int> reconciles;
  };
  std::atomic<int> writes = 0;
  const auto count_writes = [&writes](RoundTripper& next, HttpRequest request) {
    if (request.method != HttpMethod::get && request.target.find("/events") == std::string::npos)
      ++writes;
    return next.round_trip(std::move(request));
  };
  // Nothing changes after the first run, so each key's second reconcile is that of a resync.
  const auto operate = [&](int reconciles_each) {
    const auto tally = std::make_shared<Tally>();
    Manager manager({.namespaces = {scene.space},
                     .resync = reconciles_each > 1 ? 5s : 0s,
                     .client = {.middleware = {Link::of(count_writes)}},
                     .log = Logger(tally)});
    manager.add<website::WebsiteReconciler>();
    LoopThread operating;
    operating.spawn(manager.run(scene.config));
    CHECK(eventually([&] { return tally->has_seen_each(reconciles_each); }, 5min));
    operating.stop();
    return writes.exchange(0);
  };
  CHECK(operate(1) == 4 * count);
  CHECK(operate(2) == 0);
}

TEST_CASE("each verb of a typed client works on a real server, in both encodings", "[runtime]") {
  Scene scene(shared_control_plane());
  LoopThread& thread = scene.thread;
  const Client client(thread.loop(), scene.config, {.protobuf = GENERATE(true, false)});
  const auto maps = client.resource<ConfigMap>(scene.space);
  scene.create_many(5, ConfigMap{.metadata = {.labels = {{"k", "v"}}}});
  const List<ConfigMap> all = thread.run(maps.list({.labels = "k=v", .page_size = 2}));
  CHECK(all.items.size() == 5);
  CHECK_FALSE(thread.run(maps.list_page({.page_size = 2})).metadata.continue_.empty());

  ConfigMap map = thread.run(maps.get("n0"));
  map.data["a"] = "1";
  thread.run(maps.update(map));
  CHECK_THROWS_WITH(thread.run(maps.update(map)), mentions("409 Conflict"));
  thread.run(maps.patch("n0", Patch::merge(parse_yaml("data: {b: '2'}"))));
  thread.run(maps.patch("n0", Patch::strategic(parse_yaml("data: {c: '3'}"))));
  thread.run(maps.patch("n0", Patch::json(parse_yaml("[{op: remove, path: /data/b}]"))));
  const ConfigMap applied{.metadata = {.name = "n0"}, .data = {{"a", "9"}}};
  CHECK_THROWS_WITH(thread.run(maps.apply(applied, {.field_manager = "other"})),
                    mentions("conflict"));
  const ConfigMap before =
      thread.run(maps.apply(applied, {.field_manager = "other", .force = true}));
  ConfigMap after = before;
  after.data.erase("c");
  CHECK(thread.run(maps.update(before, after)).data == applied.data);

  const auto first_event = [&]() -> Task<std::string> {
    auto stream = co_await maps.watch({.resource_version = all.metadata.resource_version});
    co_return (co_await stream.next()).value().object.data.at("a");
  };
  CHECK(thread.run(first_event()) == "1");
  CHECK(thread.run(maps.remove("n0")).uid == map.metadata.uid);
  CHECK_FALSE(thread.run(maps.remove("n0")).found);
  CHECK_FALSE(thread.run(maps.find("n0")));
  thread.run(maps.remove_all("k=v"));
  CHECK(scene.list<ConfigMap>().empty());

  scene.install<Widget>();
  const auto widgets = client.resource<Widget>(scene.space);
  Widget object = thread.run(widgets.apply(widget("w")));
  object.status.ready = 1;
  CHECK(thread.run(widgets.update_status(object)).status.ready == 1);
  const Widget noted{.metadata = {.name = "w"}, .status = {.note = "applied"}};
  CHECK(thread.run(widgets.apply_status(noted, {.force = true})).status.note == "applied");
}

}  // namespace
}  // namespace kubeloop::test::runtime_test
