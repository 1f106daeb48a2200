// ensure_owned, and the tokens and checksums that go with it.
#include <algorithm>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/api/networking/v1.hpp>
#include <kubeloop/harness/explore.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "support/catch.hpp"
#include "support/scripted_reconciler.hpp"

namespace kubeloop::test::made_once_test {
namespace {

using namespace std::chrono_literals;
using api::core::v1::ConfigMap;
using api::core::v1::Secret;

/// Ensures the Secret "login", and notes its checksum in the status. A red Widget adopts.
Script<> keeping_a_login(const std::shared_ptr<int>& made = std::make_shared<int>()) {
  return {.setup = [](WidgetSetup& setup) { setup.owns<Secret>(); },
          .reconcile = [made](const Widget& owner, WidgetContext& context) -> Task<Result> {
            const auto make = [&] {
              ++*made;
              return Secret{.data = {{"password", random_token()}}};
            };
            const EnsureOptions options{.adopt = owner.spec.color == "red"};
            const auto login = co_await context.ensure_owned<Secret>("login", make, options);
            context.status().note = checksum(*login);
            co_await context.prune<Secret>();
            co_return Result::done();
          }};
}

std::string password_in(fake::Cluster& cluster) {
  return cluster.get<Secret>("login").data.at("password");
}

std::string next_error(fake::Cluster& cluster) {
  return cluster.reconcile_once().value_or(fake::RecordedReconcile()).error.value_or("");
}

TEST_CASE("what is ensured is made once, and then costs no request", "[ensure]") {
  fake::Cluster cluster(quiet());
  const auto made = std::make_shared<int>();
  add_script(cluster, keeping_a_login(made));
  const Widget owner = cluster.create(widget("a"));
  cluster.settle();
  const auto login = cluster.get<Secret>("login");
  CHECK(is_controlled_by(login.metadata, owner.metadata));

  cluster.restart();
  cluster.clear_records();
  cluster.settle();
  CHECK(cluster.get<Secret>("login") == login);
  CHECK(*made == 1);
  CHECK(!cluster.reconciles().empty());
  CHECK(std::ranges::none_of(cluster.requests(), [](const fake::RecordedRequest& request) {
    return request.to_string().ends_with("/login");
  }));

  cluster.remove<Secret>("login");
  cluster.settle();
  CHECK(password_in(cluster) != login.data.at("password"));
}

Secret made_login() { return {.metadata = {.name = "login"}, .data = {{"password", "made"}}}; }

/// The colours "created" and "applied" stand for earlier releases. Any other is added to the login.
Task<Result> add_to_login(const Widget& owner, WidgetContext& context) {
  const Secret made = made_login();
  if (owner.spec.color == "applied") {
    co_await context.apply_owned(made);
  } else if (owner.spec.color == "created") {
    if (!co_await context.find<Secret>("login")) co_await context.create_owned(made);
  } else {
    const EnsureOptions options{.adopt = true};
    co_await context.ensure_owned<Secret>("login", made_login, options);
    const Secret more{.metadata = {.name = "login"}, .data = {{owner.spec.color, "applied"}}};
    co_await context.apply_owned(more, {.replace = Propagation::background});
  }
  co_return Result::done();
}

TEST_CASE("an apply adds to a child that was ensured, and removes nothing of it", "[ensure]") {
  fake::Cluster cluster(quiet());
  add_script(cluster, {.setup = [](WidgetSetup& setup) { setup.owns<Secret>(); },
                       .reconcile = add_to_login});
  const std::string earlier = GENERATE("none", "another's", "created", "applied");
  CAPTURE(earlier);
  if (earlier == "another's") cluster.create(made_login());
  Widget owner = widget("a");
  owner.spec.color = earlier;
  cluster.create(owner);
  if (earlier == "created" || earlier == "applied") cluster.settle();
  cluster.edit<Widget>("a", [](Widget& changed) { changed.spec.color = "red"; });
  cluster.settle();
  std::map<std::string, std::string> data = cluster.get<Secret>("login").data;
  CHECK(data.contains("password"));
  CHECK(data.contains(".checksum-key"));
  CHECK(data.erase("red") == 1);

  cluster.edit<Widget>("a", [](Widget& changed) { changed.spec.color = "blue"; });
  cluster.settle();
  data.emplace("blue", "applied");
  CHECK(cluster.get<Secret>("login").data == data);

  cluster.edit<Secret>("login", [](Secret& login) { login.immutable = true; });
  cluster.settle();
  cluster.edit<Widget>("a", [](Widget& changed) { changed.spec.color = "green"; });
  CHECK_THAT(next_error(cluster), mentions("immutable"));
  CHECK(cluster.get<Secret>("login").data == data);
}

TEST_CASE("a label that is applied to an ensured NetworkPolicy leaves its rules", "[ensure]") {
  using api::networking::v1::NetworkPolicy;
  const auto reconcile = [](const Widget&, WidgetContext& context) -> Task<Result> {
    const auto make = [] {
      return from_json<NetworkPolicy>(parse_yaml(
          "spec: {podSelector: {matchLabels: {app: db}}, ingress: [{ports: [{port: 5432}]}]}"));
    };
    co_await context.ensure_owned<NetworkPolicy>("db", make);
    const NetworkPolicy labelled{.metadata = {.name = "db", .labels = {{"tier", "data"}}}};
    co_await context.apply_owned(labelled);
    co_return Result::done();
  };
  fake::Cluster cluster(quiet());
  add_script(cluster, {.setup = [](WidgetSetup& setup) { setup.owns<NetworkPolicy>(); },
                       .reconcile = reconcile});
  cluster.create(widget("a"));
  cluster.settle();
  const auto policy = cluster.get<NetworkPolicy>("db");
  CHECK(policy.metadata.labels.contains("tier"));
  CHECK(policy.spec.pod_selector.match_labels.contains("app"));
  CHECK(policy.spec.ingress.size() == 1);
}

TEST_CASE("a child that the cache has yet to show is not made again", "[ensure]") {
  fake::Cluster cluster(quiet());
  const auto made = std::make_shared<int>();
  add_script(cluster, keeping_a_login(made));
  cluster.settle();
  cluster.hold_events<Secret>();
  Secret earlier{.metadata = {.name = "login", .namespace_ = "default"},
                 .data = {{"password", "the last leader's"}}};
  set_controller(earlier.metadata, cluster.create(widget("a")));
  cluster.create(earlier);
  CHECK(next_error(cluster).empty());
  CHECK(*made == 0);
  CHECK(password_in(cluster) == "the last leader's");
}

TEST_CASE("of two that make a child at once, both get the one that was stored", "[ensure]") {
  fake::Cluster cluster(quiet());
  add_script(cluster, {.setup = [](WidgetSetup& setup) { setup.owns<ConfigMap>(); },
                       .reconcile = [](const Widget&, WidgetContext& context) -> Task<Result> {
                         const auto slowly = []() -> Task<ConfigMap> {
                           ConfigMap made{.data = {{"by", "the slower"}}};
                           co_await sleep_for(10s);
                           co_return made;
                         };
                         const auto child =
                             co_await context.ensure_owned<ConfigMap>("child", slowly);
                         context.status().note = child->data.at("by");
                         co_await context.flush_status();
                         co_await sleep_for(1h);
                         co_return Result::done();
                       }});
  ConfigMap rival{.metadata = {.name = "child", .namespace_ = "default"},
                  .data = {{"by", "the quicker"}}};
  set_controller(rival.metadata, cluster.create(widget("a")));
  cluster.advance(5s);
  cluster.create(rival);
  cluster.advance(10s);
  CHECK(cluster.get<Widget>("a").status.note == "the quicker");
  CHECK(cluster.get<ConfigMap>("child").data.at("by") == "the quicker");
}

TEST_CASE("another's Secret is never given out, and nobody's only on request", "[ensure]") {
  fake::Cluster cluster(quiet());
  add_script(cluster, keeping_a_login());
  cluster.create(widget("a"));
  cluster.settle();
  const auto first = cluster.get<Secret>("login");
  cluster.create(widget("b", {.color = "red"}));
  CHECK_THAT(next_error(cluster), mentions("cannot ensure Secret \"default/login\": it exists, and "
                                           "is controlled by Widget \"a\""));
  cluster.remove<Widget>("b");
  cluster.remove<Widget>("a", Propagation::orphan);
  cluster.settle();

  cluster.create(widget("c"));
  CHECK_THAT(next_error(cluster), mentions("{.adopt = true}"));
  const auto heir = cluster.edit<Widget>("c", [](Widget& each) { each.spec.color = "red"; });
  cluster.settle();
  CHECK(cluster.get<Secret>("login").data == first.data);
  CHECK(is_controlled_by(cluster.get<Secret>("login").metadata, heir.metadata));
}

TEST_CASE("an owner that is gone does not adopt what it has released", "[ensure]") {
  fake::Cluster cluster(quiet());
  add_script(cluster, keeping_a_login());
  cluster.create(widget("a", {.color = "red"}));
  cluster.settle();
  cluster.hold_events<Widget>();
  cluster.remove<Widget>("a", Propagation::orphan);
  CHECK_THAT(next_error(cluster), mentions("its owner has been deleted"));
  cluster.release_events();
  cluster.settle();
  CHECK(cluster.get<Secret>("login").metadata.owner_references.empty());
}

TEST_CASE("a child that was once applied is not pruned where it is ensured", "[ensure]") {
  fake::Cluster cluster(quiet());
  Script<> script = keeping_a_login();
  script.reconcile = [ensuring = script.reconcile](const Widget& owner,
                                                   WidgetContext& context) -> Task<Result> {
    if (owner.spec.size > 1) co_return co_await ensuring(owner, context);
    const Secret applied{.metadata = {.name = "login"}, .data = {{"password", "applied"}}};
    co_await context.apply_owned(applied);
    co_return Result::done();
  };
  add_script(cluster, script);
  cluster.create(widget("a"));
  cluster.settle();
  cluster.edit<Widget>("a", [](Widget& each) { each.spec.size = 2; });
  cluster.settle();
  CHECK(password_in(cluster) == "applied");
}

TEST_CASE("a function that names its child otherwise is refused", "[ensure]") {
  fake::Cluster cluster(quiet());
  add_script(cluster, {.setup = [](WidgetSetup& setup) { setup.owns<Secret>(); },
                       .reconcile = [](const Widget&, WidgetContext& context) -> Task<Result> {
                         const auto make = [] { return Secret{.metadata = {.name = "other"}}; };
                         co_await context.ensure_owned<Secret>("login", make);
                         co_return Result::done();
                       }});
  cluster.create(widget("a"));
  CHECK_THAT(next_error(cluster), mentions("the function made \"default/other\""));
  CHECK(cluster.list<Secret>().empty());
}

TEST_CASE("under any faults there is only ever one password", "[ensure]") {
  const auto scenario = [](fake::Cluster& cluster) {
    add_script(cluster, keeping_a_login());
    const auto first = std::make_shared<std::string>();
    cluster.always("the password stays, and no other is used", [&cluster, first] {
      const auto login = cluster.find<Secret>("login");
      if (!login) return first->empty();
      if (first->empty()) *first = checksum(login);
      const std::string used = cluster.get<Widget>("a").status.note;
      return checksum(login) == *first && (used.empty() || used == *first);
    });
    cluster.create(widget("a"));
    cluster.run_a_while();
    cluster.edit<Widget>("a", [](Widget& each) { each.spec.size = 2; });
    cluster.settle();
    cluster.expect("it is used", cluster.get<Widget>("a").status.note.size() == 32);
  };
  CHECK(fake::explore(scenario, {.seeds = 40}).faults > 0);
}

std::string password_with_seed(std::uint64_t seed) {
  fake::ClusterOptions options = quiet();
  options.seed = seed;
  fake::Cluster cluster(options);
  add_script(cluster, keeping_a_login());
  cluster.create(widget("a"));
  cluster.settle();
  return password_in(cluster);
}

TEST_CASE("a cluster's tokens follow from its seed, on whatever thread", "[token]") {
  const std::vector<std::string> alone{password_with_seed(1), password_with_seed(2)};
  CHECK(alone[0] != alone[1]);
  std::vector<std::string> together(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(together.size());
    for (std::size_t index = 0; index < together.size(); ++index) {
      threads.emplace_back([&, index] { together[index] = password_with_seed(1 + index % 2); });
    }
  }
  CHECK(together == std::vector{alone[0], alone[1], alone[0], alone[1]});
}

TEST_CASE("explore gives each seed the same tokens on one thread and on several", "[token]") {
  const auto passwords_on = [](int threads) {
    std::mutex mutex;
    std::set<std::string> passwords;
    const auto scenario = [&](fake::Cluster& cluster) {
      add_script(cluster, keeping_a_login());
      cluster.create(widget("a"));
      cluster.settle();
      const std::scoped_lock lock(mutex);
      passwords.insert(password_in(cluster));
    };
    fake::explore(scenario, {.seeds = 8, .threads = threads});
    return passwords;
  };
  const std::set<std::string> alone = passwords_on(1);
  CHECK(alone.size() >= 8);
  CHECK(passwords_on(3) == alone);
}

TEST_CASE("only code that a cluster runs gets repeatable tokens", "[token]") {
  const auto draw = []() -> Task<std::string> {
    co_await sleep_for(1s);
    co_return random_token();
  };
  fake::Cluster one(quiet());
  fake::Cluster twin(quiet());
  CHECK(one.run(draw()) == twin.run(draw()));
  // Beside a cluster that has run, and on a loop with a seed.
  const std::string beside = random_token();
  CHECK(one.run(draw()) == twin.run(draw()));
  CHECK(beside != random_token());
  CHECK(ManualLoop().run(draw()) != ManualLoop().run(draw()));
}

TEST_CASE("a token has its length, and all letters and digits alike", "[token]") {
  CHECK(random_token(1).size() == 1);
  CHECK_THROWS_WITH(random_token(0), mentions("from 1 to 4096"));
  CHECK_THROWS_WITH(random_token(4097), mentions("from 1 to 4096"));
  std::map<char, int> counts;
  for (int round = 0; round < 62; ++round) {
    for (const char letter : random_token(4096)) ++counts[letter];
  }
  std::string seen;
  for (const auto& [letter, count] : counts) {
    seen += letter;
    // Eight standard deviations, and half of the bias of a byte modulo 62.
    CHECK((count > 4096 - 500 && count < 4096 + 500));
  }
  CHECK(seen == "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
}

Secret keyed(std::map<std::string, std::string> data, char key = 'k') {
  data[".checksum-key"] = std::string(32, key);
  return {.data = std::move(data)};
}

TEST_CASE("a checksum tells all different data apart", "[checksum]") {
  const ConfigMap one{.data = {{"a", "b"}}};
  const ConfigMap other{.data = {{"c", "d"}}};
  const std::vector<std::string> sums{checksum(one),
                                      checksum(ConfigMap{}),
                                      checksum(Ref<ConfigMap>()),
                                      checksum(ConfigMap{.data = {{"ab", ""}}}),
                                      checksum(ConfigMap{.data = {{"a", "b1:c1:d"}}}),
                                      checksum(ConfigMap{.data = {{"a", "b"}, {"c", "d"}}}),
                                      checksum(ConfigMap{.data = {{"a", std::string("b\0", 2)}}}),
                                      checksum(ConfigMap{.binary_data = {{"a", "b"}}}),
                                      checksum(one, other),
                                      checksum(other, one),
                                      checksum(keyed({})),
                                      checksum(keyed({{"a", "b"}})),
                                      checksum(keyed({}), Secret{.data = {{"a", "b"}}}),
                                      checksum(keyed({}), Secret{.data = {{"a", "c"}}})};
  CHECK(std::set(sums.begin(), sums.end()).size() == sums.size());

  const Ref<ConfigMap> shared = std::make_shared<const ConfigMap>(other);
  CHECK(checksum(std::vector{one, other}) == checksum(one, other));
  CHECK(checksum(one, std::vector{shared}) == checksum(one, other));
  Secret unsent = keyed({{"a", "overridden"}});
  unsent.string_data["a"] = "b";
  CHECK(checksum(unsent) == checksum(keyed({{"a", "b"}})));
}

TEST_CASE("no checksum can be worked out from a guessed password", "[checksum]") {
  const Secret weak{.metadata = {.name = "theirs", .namespace_ = "shop", .uid = "known"},
                    .data = {{"password", "hunter2"}}};
  CHECK_THROWS_WITH(checksum(weak), mentions("Secret \"shop/theirs\"") && !mentions("hunter2"));
  CHECK_THROWS_WITH(checksum(weak, ConfigMap{.data = keyed({}).data}), mentions("ensure_owned"));
  CHECK_THROWS_AS(checksum(weak, Ref<Secret>()), InvalidArgument);
  CHECK_THROWS_AS(checksum(Secret{.data = {{".checksum-key", "short"}}}), InvalidArgument);
  CHECK(checksum(weak, keyed({}, 'a')) != checksum(weak, keyed({}, 'b')));
}

TEST_CASE("a stored Secret's checksum moves with its data alone", "[checksum]") {
  fake::Cluster cluster(quiet());
  add_script(cluster, keeping_a_login());
  cluster.create(widget("a"));
  const auto after = [&](const std::function<void(Secret&)>& change) {
    cluster.settle();
    cluster.edit<Secret>("login", change);
    cluster.restart();
    cluster.settle();
    return cluster.get<Widget>("a").status.note;
  };
  const auto replace_data = [](Secret& login) { login.data = {{"password", "hunter2"}}; };
  const std::string first = after([](Secret&) {});
  CHECK(after([](Secret& login) { login.metadata.labels["team"] = "x"; }) == first);
  const std::string weak = after(replace_data);
  CHECK(weak != first);
  CHECK(password_in(cluster) == "hunter2");
  // The same password under a new key.
  CHECK(after(replace_data) != weak);
}

}  // namespace
}  // namespace kubeloop::test::made_once_test
