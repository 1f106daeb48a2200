// What an installation whose operator keeps its own certificate relies on.
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/api/rbac/v1.hpp>
#include <kubeloop/operator.hpp>
#include <set>

#include "compatibility/printed_by.hpp"

namespace compatibility::own_certificate {
namespace {

using namespace kubeloop;
using api::core::v1::ConfigMap;

void configure(Manager& manager) {
  manager.add_validator<ConfigMap>(
      {.on_write = [](const ConfigMap&, Admission&) { return Verdict::allow(); }});
}

TEST_CASE("with its own certificate, an operator installs an empty Secret and rules by name",
          "[compatibility][certificates]") {
  const bool by_flag = GENERATE(true, false);
  std::vector<const char*> arguments{"manifests", "--image=shop:1"};
  OperatorOptions options;
  if (by_flag) {
    arguments.insert(arguments.end(), {"--webhook-own-cert", "--webhook-ca-lifetime=720h"});
  } else {
    options.manager.webhooks = {.own_certificate = true,
                                .authority_lifetime = std::chrono::days(30)};
  }
  std::string all;
  std::set<std::string> named_rules;
  for (const DynamicObject& object : printed_by(configure, arguments, options)) {
    all += to_yaml(object);
    if (object.kind == "Secret") {
      CHECK(object.metadata.name == "shop-webhook-own-ca");
      CHECK(object.content.empty());
    }
    const Json* rules = object.find({"rules"});
    if (rules == nullptr) continue;
    for (const auto& rule : from_json<std::vector<api::rbac::v1::PolicyRule>>(*rules)) {
      if (rule.resources.at(0) == "leases" || rule.resources.at(0) == "events") continue;
      named_rules.insert(object.kind + write_json(to_json(rule.resources)) +
                         write_json(to_json(rule.resource_names)) +
                         write_json(to_json(rule.verbs)));
    }
  }
  CHECK(
      named_rules ==
      std::set<std::string>{
          R"(Role["secrets"]["shop-webhook-own-ca"]["create","get","patch","watch"])",
          R"(ClusterRole["validatingwebhookconfigurations"]["shop.shop-system"]["get","patch","watch"])"});
  CHECK_THAT(all, mentions("kind: Secret") && mentions("containerPort: 9443"));
  CHECK_THAT(all, !mentions("cert-manager") && !mentions("caBundle") && !mentions("volumes"));
  CHECK((all.find("--webhook-own-cert") != std::string::npos) == by_flag);
}

}  // namespace
}  // namespace compatibility::own_certificate
