// Written against the first release, and NEVER EDITED to follow the API. If it stops compiling or
// passing, so do users' programs: change the library. What a later release adds goes in a new file.
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/client/apply_manifest.hpp>
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/harness/cluster.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/manager/manifests.hpp>
#include <kubeloop/operator.hpp>
#include <kubeloop/webhook/admission.hpp>
#include <kubeloop/webhook/conversion.hpp>
#include <kubeloop/webhook/handler.hpp>
#include <kubeloop/webhook/verdict.hpp>
#include <kubeloop/webhook/webhook_options.hpp>

#include "compatibility/printed_by.hpp"
#include "compatibility/shop.hpp"
#include "support/catch.hpp"
#include "support/certificates.hpp"
#include "support/temporary_directory.hpp"

namespace compatibility::webhooks {

using namespace kubeloop;
using namespace std::chrono_literals;
using api::core::v1::ConfigMap;

struct StoreSpec {
  std::int32_t counters{};
};
struct Store {
  ObjectMeta metadata{};
  StoreSpec spec{};
};
KUBELOOP_FIELDS(StoreSpec, counters)
KUBELOOP_RESOURCE(Store, "compatibility.example.com", "v2", "shops", .kind("Shop"))

Task<Verdict> check_shop(const Shop& shop, Admission& admission) {
  if (shop.spec.tills == 7) throw Denial("unlucky");
  const auto maps = co_await admission.client().resource<ConfigMap>("default").list();
  if (maps.items.empty()) admission.warn("there is no price list");
  co_return shop.spec.tills < 8 ? Verdict::allow() : FieldErrors().invalid("spec.tills", "many");
}

void add_webhooks(Manager& manager) {
  manager.add_defaulter(Defaulter<Shop>{
      .on_write = [](Shop& shop, Admission& /*admission*/) { shop.spec.currency = "EUR"; },
      .on_create = [](Shop& shop,
                      Admission& admission) { shop.spec.motto = admission.request().key.name; },
      .on_update = [](const Shop& stored, Shop& shop,
                      Admission& /*admission*/) { shop.spec.motto = stored.spec.motto; }});
  manager.add_validator(
      Validator<Shop>{.on_write = check_shop,
                      .on_create = {},
                      .on_update = [](const Shop& /*stored*/, const Shop& /*shop*/,
                                      Admission& /*admission*/) { return Verdict::allow(); },
                      .on_delete = [](const Shop& /*shop*/,
                                      Admission& /*admission*/) { return Verdict::deny("stay"); }},
      WebhookOptions{.name = "",
                     .failure_policy = FailurePolicy::fail,
                     .namespace_selector = "!skip",
                     .object_selector = "!skip",
                     .subresources = {"status"},
                     .timeout = 5s,
                     .side_effects = false,
                     .reinvoke = false,
                     .permissions = {{.resource = "configmaps", .verbs = {"list"}}}});
  manager.add_defaulter(resource_of<ConfigMap>(),
                        {.on_write = [](DynamicObject& map,
                                        Admission& /*admission*/) { map.set({"data", "k"}, "v"); }},
                        {.failure_policy = FailurePolicy::ignore});
  manager.add_validator(resource_of<ConfigMap>(),
                        {.on_create = [](const DynamicObject& /*map*/, Admission& /*admission*/) {
                          return Verdict::allow();
                        }});
  const Converter<Shop, Store> forth = [](const Shop& shop, Store& store, WebhookContext& context) {
    context.log().debug("converting");
    store.spec.counters = shop.spec.tills;
  };
  manager.add_conversion<Shop, Store>(
      forth,
      [](const Store& store, Shop& shop, WebhookContext& /*context*/) {
        shop.spec.tills = store.spec.counters;
      },
      ConversionOptions{.permissions = {}});
}

TEST_CASE("released: webhooks in the harness", "[compatibility]") {
  std::vector<Metrics> registries;
  fake::Cluster cluster;
  cluster.configure([&registries](Manager& manager) {
    add_webhooks(manager);
    registries.push_back(manager.metrics());
  });
  cluster.settle();
  const Shop shop = cluster.create(Shop{.metadata = {.name = "a"}, .spec = {.tills = 2}});
  CHECK((shop.spec.currency == "EUR" && shop.spec.motto == "a"));
  CHECK(cluster.get<Store>("a").spec.counters == 2);
  CHECK(cluster.create(ConfigMap{.metadata = {.name = "m"}}).data.at("k") == "v");
  const auto set_tills = [&](int tills) {
    cluster.edit<Shop>("a", [tills](Shop& changed) { changed.spec.tills = tills; });
  };
  CHECK_THROWS_WITH(set_tills(7), mentions("unlucky"));
  CHECK_THROWS_WITH(set_tills(8), mentions("many"));
  CHECK_THROWS_WITH(cluster.remove<Shop>("a"), mentions("stay"));

  std::string text;
  for (const Metrics& metrics : registries) text += metrics.text();
  for (const char* series :
       {R"(controller_runtime_webhook_requests_total{code="200",webhook="/convert"})",
        R"(controller_runtime_webhook_requests_in_flight{webhook="/convert"})",
        R"(controller_runtime_webhook_latency_seconds_count{webhook="/convert"})",
        "kubeloop_webhook_reviews_total{outcome="}) {
    CHECK_THAT(text, mentions(series));
  }
}

TEST_CASE("released: webhooks at a URL, and the fake server's way to them", "[compatibility]") {
  test::TemporaryDirectory folder;
  const test::CertificateAuthority authority;
  const std::string ca_flag = "--webhook-ca=" + folder.write("ca.crt", authority.pem()).string();
  CHECK(printed_by(add_webhooks, {"manifests", "--image=shop", ca_flag.c_str()}).back().kind ==
        "ValidatingWebhookConfiguration");

  fake::WebhookAddress asked;
  const fake::WebhookConnector leave_out = [&asked](const fake::WebhookAddress& address) {
    asked = address;
    return nullptr;
  };
  ManualLoop manual;
  const Client client(manual.loop(),
                      std::make_shared<fake::ApiServer>(
                          manual.loop(), fake::ApiServerOptions{.logger = Logger(nullptr),
                                                                .connect_webhook = leave_out}));
  manual.run(apply_manifest(
      client,
      printed_by(add_webhooks, {"webhooks", "--url=https://shop.example", ca_flag.c_str()})));
  manual.run(client.resource<ConfigMap>("default").create({.metadata = {.name = "m"}}));
  CHECK((asked.server == "https://shop.example" && asked.ca_pem == authority.pem()));
}

TEST_CASE("released: a webhook's handler alone", "[compatibility]") {
  fake::Cluster cluster;
  static_assert(AdmissionOperation::update != AdmissionOperation::delete_);
  Admission admission(AdmissionRequest{.operation = AdmissionOperation::create,
                                       .key = {"default", "a"},
                                       .subresource = "",
                                       .user = {.username = "me"},
                                       .dry_run = false},
                      cluster.client(), Logger());
  const WebhookHandler<Verdict, const Shop&, Admission&> handler = check_shop;
  const Shop shop{.spec = {.tills = 8}};
  const Verdict verdict = cluster.run(handler(shop, admission));
  CHECK((handler && !verdict.allowed() && verdict.denial().empty() && !verdict.errors().empty()));
  CHECK(admission.warnings().size() == 1);
  CHECK(FieldErrors()
            .required("a")
            .forbidden("b", "no")
            .duplicate("c")
            .not_found("d")
            .causes()
            .size() == 4);
}

TEST_CASE("released: the names and paths of webhooks, which clusters keep", "[compatibility]") {
  Manager manager({.name = "shop",
                   .webhooks = WebhookServerOptions{.address = ":9443",
                                                    .certificate_folder = "/tls",
                                                    .certificate_name = "tls.crt",
                                                    .key_name = "tls.key",
                                                    .client_ca_file = "",
                                                    .shutdown_delay = 5s,
                                                    .max_request_bytes = 1U << 20U}});
  add_webhooks(manager);
  const WebhookEndpoint endpoint{.url = "",
                                 .service_namespace = "tools",
                                 .service_name = "shop",
                                 .service_port = 443,
                                 .ca_pem = test::CertificateAuthority().pem()};
  const auto path_in = [](const Json& webhook) {
    return webhook.at_pointer("/clientConfig/service/path");
  };
  CHECK(path_in(*manager.crds(endpoint).at(0).find({"spec", "conversion", "webhook"})) ==
        "/convert");
  const std::vector<DynamicObject> configurations = manager.webhook_configurations(endpoint);
  CHECK(path_in(configurations.at(0).content.at("webhooks").at(0)) ==
        "/mutate-compatibility-example-com-v1-shop");
  CHECK(path_in(configurations.at(1).content.at("webhooks").at(0)) ==
        "/validate-compatibility-example-com-v1-shop");

  std::string text;
  for (const DynamicObject& object :
       manifests_for(manager, {.image = "shop:1", .webhook_ca_pem = endpoint.ca_pem})) {
    text += to_yaml(object);
  }
  CHECK_THAT(text, mentions("name: shop-webhook\n") && mentions("secretName: shop-webhook-tls\n") &&
                       mentions("name: shop.shop-system\n"));
}

}  // namespace compatibility::webhooks
