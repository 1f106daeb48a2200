#include "observe/monitoring.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/harness/cluster.hpp>
#include <set>

#include "base/split.hpp"
#include "observe/span_queue.hpp"
#include "support/catch.hpp"
#include "webhook/certificate_keeper.hpp"

namespace kubeloop::monitoring_test {
namespace {

using namespace std::chrono_literals;
using api::core::v1::ConfigMap;
using Names = std::set<std::string>;

/// Does all that has a metric.
class Busy : public Reconciler<ConfigMap> {
  void setup(Setup& setup) override {
    setup.shard_by_key();
    setup.task("idle", [](ObjectTaskContext<ConfigMap>&) { return sleep_for(forever); });
  }
  Task<Result> reconcile(const ConfigMap& /*map*/, Context& context) override {
    co_await context.app("shop", 8080).get("/");
    co_await sleep_for(1h);
    co_return Result::done();
  }
};

/// What the pattern's group matches, each time.
Names matches(const std::string& text, const char* pattern) {
  const RE2 expression(pattern);
  Names found;
  re2::StringPiece rest(text);
  for (std::string each; RE2::FindAndConsume(&rest, expression, &each);) found.insert(each);
  return found;
}

/// The names of the labels of each metric that an operator serves.
std::map<std::string, Names> served_labels() {
  fake::Cluster cluster({.manager = {.shard = true}});
  Metrics metrics;
  cluster.configure([&](Manager& manager) {
    manager.add<Busy>();
    Validator<ConfigMap> validator;
    validator.on_write = [](const ConfigMap&, Admission&) { return Verdict::allow(); };
    manager.add_validator(validator);
    metrics = manager.metrics();
  });
  cluster.apps().serve(8080, [](const fake::AppRequest&) { return fake::AppReply(); });
  cluster.create(ConfigMap{.metadata = {.name = "blog"}});
  cluster.advance(3min);
  // The harness neither traces nor serves TLS.
  const detail::SpanQueue queue({}, metrics);
  const detail::CertificateKeeper keeper(
      cluster.client(), {},
      {.operator_name = "shop", .authority_lifetime = 24h, .metrics = metrics});

  const std::string page = metrics.text();
  std::map<std::string, Names> served{{"up", {}}};
  for (const std::string_view line : detail::split(page, '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    served[std::string(line.substr(0, line.find_first_of("{ ")))].merge(
        matches(std::string(line), R"([{,](\w+)=")"));
  }
  return served;
}

TEST_CASE("the dashboard and the alerts use only metrics and labels that are served", "[observe]") {
  // Each query, with the text that shows its labels.
  std::vector<std::pair<std::string, std::string>> queries;
  const Json rules = detail::alert_rules("shop");
  for (const Json& rule : rules.at("groups").at(0).at("rules").as_array()) {
    queries.emplace_back(rule.at("expr").as_string(), write_json(rule.at("annotations")));
  }
  const Json dashboard = detail::grafana_dashboard("shop");
  for (const Json& panel : dashboard.at("panels").as_array()) {
    if (panel.at("type") == "row") continue;
    const Json& target = panel.at("targets").at(0);
    queries.emplace_back(target.at("expr").as_string(), target.at("legendFormat").as_string());
  }
  REQUIRE(queries.size() > 30);

  const std::map<std::string, Names> served = served_labels();
  for (const auto& [query, text] : queries) {
    CAPTURE(query, text);
    Names used = matches(query, R"((\w+)=~?")");
    Names kept;
    for (const std::string& list : matches(query, R"(by \(([^)]*)\))")) {
      kept.merge(matches(list, R"((\w+))"));
    }
    for (const std::string& shown : matches(text, R"(\{\{(?: \$labels\.)?(\w+))")) {
      CHECK((kept.empty() || kept.contains(shown)));
      used.insert(shown);
    }
    used.merge(kept);
    // Prometheus adds these.
    for (const char* label : {"job", "namespace", "instance"}) used.erase(label);

    const Names metrics = matches(query, R"((\w+)\{job=)");
    CHECK_FALSE(metrics.empty());
    for (const std::string& metric : metrics) {
      CAPTURE(metric);
      const auto found = served.find(metric);
      CHECK((found != served.end() && std::ranges::includes(found->second, used)));
    }
  }
}

}  // namespace
}  // namespace kubeloop::monitoring_test
