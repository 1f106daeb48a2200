#include <csignal>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/cache/shared_informers.hpp>
#include <kubeloop/config/kubeconfig.hpp>

#include "support/catch.hpp"
#include "support/control_plane.hpp"
#include "support/paths.hpp"
#include "support/recorded_log.hpp"
#include "support/socket_loop.hpp"
#include "support/widget_stream.hpp"

namespace kubeloop::informer_test {
namespace {

using api::core::v1::ConfigMap;
using api::core::v1::Pod;
using api::core::v1::Secret;
using test::eventually;
using test::Lines;

class TargetRecorder final : public RoundTripper {
 public:
  TargetRecorder(std::shared_ptr<RoundTripper> next, Lines& targets)
      : next_(std::move(next)), targets_(targets) {}
  Task<HttpResponse> round_trip(HttpRequest request) override {
    if (request.method == HttpMethod::get) targets_.push_back(request.target);
    return next_->round_trip(std::move(request));
  }

 private:
  std::shared_ptr<RoundTripper> next_;
  Lines& targets_;
};

struct Session {
  explicit Session(test::ControlPlane& chosen = test::shared_control_plane()) : plane(chosen) {}

  template <class T>
  T create(T object) {
    return loop.run(client.resource<T>(space).create(object));
  }

  template <class T>
  HandlerRegistration record(const Informer<T>& informer) {
    return informer.on_change([this](const Change<T>& change) {
      const std::string line = test::line_of(change);
      changes.push_back(line.substr(0, line.find('@')));
    });
  }
  void wait_for_changes(std::size_t count) {
    loop.run_until([&] { return changes.size() >= count; });
  }

  [[nodiscard]] std::ptrdiff_t reads_with(const std::string& part) const {
    return std::ranges::count_if(
        reads, [&](const std::string& target) { return target.find(part) != std::string::npos; });
  }

  [[nodiscard]] test::Process start(const std::string& program, Lines arguments = {}) const {
    arguments.insert(arguments.begin(), test::program_path(program));
    return test::Process(arguments, {.environment = {{"KUBECONFIG", plane.kubeconfig()}}});
  }

  test::ControlPlane& plane;
  std::string space = plane.fresh_namespace();
  test::RecordedLog log;
  Lines reads;
  Lines changes;
  test::SocketLoop loop;
  Client client{loop.loop(),
                parse_kubeconfig(test::read_file(plane.kubeconfig())),
                {.middleware = {[this](auto next) {
                   return std::make_shared<TargetRecorder>(std::move(next), reads);
                 }},
                 .log = log.logger()}};
};

ObjectMeta labelled(const std::string& name, const std::string& app = "blog") {
  return {.name = name, .labels = {{"app", app}}};
}

Pod pod_on(const std::string& name, const std::string& node) {
  return {.metadata = {.name = name},
          .spec = {.containers = {{.name = "main", .image = "none"}}, .node_name = node}};
}

TEST_CASE("an informer of ConfigMaps needs one watch-list, and follows its selector", "[cache]") {
  Session session;
  const auto maps = session.client.resource<ConfigMap>(session.space);
  ConfigMap first = session.create(ConfigMap{.metadata = labelled("a"), .data = {{"k", "1"}}});
  session.create(ConfigMap{.metadata = labelled("other", "shop")});
  const Informer<ConfigMap> informer(maps, {.labels = "app=blog"});
  const auto recording = session.record(informer);
  const auto running = session.loop.spawn(informer.run());
  session.loop.run(informer.wait_for_sync());
  CHECK(*informer.lister().get(key_of(first)) == first);

  session.create(ConfigMap{.metadata = labelled("b")});
  first.data["k"] = "2";
  first = session.loop.run(maps.update(first));
  first.metadata.labels.clear();
  session.loop.run(maps.update(first));
  session.loop.run(maps.remove("b"));
  session.wait_for_changes(5);
  CHECK(session.changes == Lines{"added a", "added b", "updated a", "deleted a", "deleted b"});
  if (test::kubernetes_minor_version() >= 34) CHECK(session.reads.size() == 1);
  CHECK(session.reads_with("sendInitialEvents=true") == 1);
}

TEST_CASE("an informer quietly lists where the server refuses watch-lists", "[cache]") {
  test::ControlPlane plane({.apiserver_flags = {"--feature-gates=WatchList=false"}});
  Session session(plane);
  session.create(Secret{.metadata = labelled("a")});
  const Informer<Secret> informer(session.client.resource<Secret>(session.space));
  const auto recording = session.record(informer);
  const auto running = session.loop.spawn(informer.run());
  session.loop.run(informer.wait_for_sync());
  session.create(Secret{.metadata = labelled("b")});
  session.wait_for_changes(2);
  CHECK(session.reads_with("limit=500") == 1);
  CHECK(session.log.text(LogLevel::info).empty());

  INFO("and it catches up with all that it missed while the server restarted");
  plane.restart_apiserver();
  plane.kubectl({"-n", session.space, "delete", "secret", "a"});
  plane.kubectl({"-n", session.space, "create", "secret", "generic", "a"});
  session.wait_for_changes(4);
  CHECK(session.changes == Lines{"added a", "added b", "deleted a", "added a"});
}

TEST_CASE("an informer lists in pages", "[cache]") {
  Session session;
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    session.create(Secret{.metadata = labelled(name)});
  }
  const Informer<Secret> informer(session.client.resource<Secret>(session.space),
                                  {.listing = {.watch_list = false, .page_size = 2}});
  const auto running = session.loop.spawn(informer.run());
  session.loop.run(informer.wait_for_sync());
  CHECK(informer.lister().size() == 5);
  CHECK(session.reads_with("continue=") == 2);
}

TEST_CASE("metadata-only and dynamic informers follow a kind, with any watch cache", "[cache]") {
  Session session;
  const bool cached = GENERATE(false, true);
  const auto create = [&](const std::string& name) {
    if (cached) {
      session.create(Secret{.metadata = labelled(name), .data = {{"k", "v"}}});
    } else {
      session.create(ConfigMap{.metadata = labelled(name), .data = {{"k", "dg=="}}});
    }
  };
  const ApiResource resource = cached ? resource_of<Secret>() : resource_of<ConfigMap>();
  const SharedInformers shared(session.client);
  const auto slim = shared.metadata(resource, session.space, {.labels = "app"}).lister();
  const auto whole = shared.dynamic(resource, session.space, {.labels = "app"}).lister();
  create("a");
  const auto running = session.loop.spawn(shared.run());
  session.loop.run(shared.wait_for_sync());
  create("b");
  session.loop.run_until([&] { return slim.size() == 2 && whole.size() == 2; });

  for (const char* name : {"a", "b"}) {
    const Ref<DynamicObject> object = whole.get({session.space, name});
    CHECK(object->kind == resource.kind);
    CHECK(object->content.at("data").at("k") == "dg==");
    CHECK(slim.get({session.space, name})->metadata.uid == object->metadata.uid);
  }
  CHECK(session.log.text(LogLevel::info).empty());
}

TEST_CASE("kwatch prints each change, and ends well on SIGTERM", "[kwatch]") {
  Session session;
  const auto secrets = session.client.resource<Secret>(session.space);
  const auto line = [](const std::string& verb, const Secret& secret) {
    return verb + ' ' + key_of(secret).to_string() + ' ' + secret.metadata.resource_version + '\n';
  };
  Secret secret = session.create(Secret{.metadata = labelled("a")});
  std::string expected = line("add", secret) + "synced\n";
  test::Process one = session.start("kwatch", {"secrets", "-n", session.space});
  test::Process all = session.start("kwatch", {"secret", "-A"});
  test::Process cluster = session.start("kwatch", {"ns"});
  one.wait_for_line("synced");
  all.wait_for_line("add " + session.space + "/a ");
  cluster.wait_for_line("add " + session.space + ' ');

  secret.data["k"] = "v";
  expected += line("update", session.loop.run(secrets.update(secret)));
  session.loop.run(secrets.remove("a"));
  expected += one.wait_for_line("delete " + session.space + "/a ") + '\n';
  one.signal(SIGTERM);
  const test::ProcessResult result = one.wait();
  CHECK(result.exit_code == 0);
  CHECK(result.out == expected);
  CHECK(result.err.empty());
}

TEST_CASE("kwatch refuses what it cannot watch", "[kwatch]") {
  const Session session;
  const test::ProcessResult unknown = session.start("kwatch", {"nonesuch"}).wait();
  CHECK(unknown.exit_code == 1);
  CHECK_THAT(unknown.err, mentions("nonesuch"));
  CHECK(session.start("kwatch", {"pods", "-n", "a", "-A"}).wait().exit_code == 2);
}

TEST_CASE("pod-counter counts the Pods of all namespaces, and keeps following", "[pod-counter]") {
  test::ControlPlane plane;
  Session here(plane);
  Session there(plane);
  here.create(pod_on("a", "n1"));
  here.create(pod_on("b", ""));
  there.create(pod_on("a", "n1"));
  test::Process counter = here.start("pod-counter");
  CHECK(counter.wait_for_line("synced") == "synced 3 pods");

  there.create(pod_on("b", "n2"));
  CHECK(eventually([&] {
    counter.signal(SIGUSR1);
    return counter.out().find("<none> 1\nn1 2\nn2 1\ntotal 4\n") != std::string::npos;
  }));
  counter.signal(SIGTERM);
  CHECK(counter.wait().exit_code == 0);
}

}  // namespace
}  // namespace kubeloop::informer_test
