// Written against the first release, and NEVER EDITED to follow the API. If it stops compiling or
// passing, so do users' programs: change the library. What a later release adds goes in a new file.
#include <kubeloop/api/admission/v1.hpp>
#include <kubeloop/api/admissionregistration/v1.hpp>
#include <kubeloop/api/apiextensions/v1.hpp>
#include <kubeloop/api/apiregistration/v1.hpp>
#include <kubeloop/api/apps/v1.hpp>
#include <kubeloop/api/authentication/v1.hpp>
#include <kubeloop/api/authorization/v1.hpp>
#include <kubeloop/api/autoscaling/v1.hpp>
#include <kubeloop/api/autoscaling/v2.hpp>
#include <kubeloop/api/batch/v1.hpp>
#include <kubeloop/api/certificates/v1.hpp>
#include <kubeloop/api/coordination/v1.hpp>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/api/discovery/v1.hpp>
#include <kubeloop/api/events/v1.hpp>
#include <kubeloop/api/flowcontrol/v1.hpp>
#include <kubeloop/api/networking/v1.hpp>
#include <kubeloop/api/node/v1.hpp>
#include <kubeloop/api/policy/v1.hpp>
#include <kubeloop/api/rbac/v1.hpp>
#include <kubeloop/api/resource/v1.hpp>
#include <kubeloop/api/scheduling/v1.hpp>
#include <kubeloop/api/storage/v1.hpp>
#include <kubeloop/object/api_resource.hpp>
#include <kubeloop/object/box.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/conditions.hpp>
#include <kubeloop/object/crd.hpp>
#include <kubeloop/object/duration_text.hpp>
#include <kubeloop/object/dynamic_object.hpp>
#include <kubeloop/object/extract.hpp>
#include <kubeloop/object/field_options.hpp>
#include <kubeloop/object/field_path.hpp>
#include <kubeloop/object/fields.hpp>
#include <kubeloop/object/finalizers.hpp>
#include <kubeloop/object/generated_type.hpp>
#include <kubeloop/object/int_or_string.hpp>
#include <kubeloop/object/json.hpp>
#include <kubeloop/object/manifest.hpp>
#include <kubeloop/object/meta.hpp>
#include <kubeloop/object/object_key.hpp>
#include <kubeloop/object/owners.hpp>
#include <kubeloop/object/patch.hpp>
#include <kubeloop/object/quantity.hpp>
#include <kubeloop/object/raw_json.hpp>
#include <kubeloop/object/resource.hpp>
#include <kubeloop/object/selector.hpp>
#include <kubeloop/object/time.hpp>
#include <kubeloop/object/unknown_fields.hpp>
#include <kubeloop/object/yaml.hpp>
#include <unordered_set>

#include "compatibility/shop.hpp"
#include "support/catch.hpp"
#include "support/temporary_directory.hpp"

namespace compatibility::objects {

using namespace kubeloop;
using namespace std::chrono_literals;
using api::apps::v1::Deployment;
using api::core::v1::ConfigMap;

struct OldShop {
  ObjectMeta metadata{};
  std::vector<std::string> notes{};
};
KUBELOOP_FIELDS(OldShop, metadata,
                (notes, .rule("size(self) < 3", "too many").item_rule("self != ''")))
KUBELOOP_RESOURCE(OldShop, "compatibility.example.com", "v0", "shops",
                  .kind("Shop").rule("true").deprecated("use v1").unserved())

struct Region {
  ObjectMeta metadata{};
};
KUBELOOP_RESOURCE(Region, "compatibility.example.com", "v1", "regions", .cluster_scoped())

// In the form that `kubeloop generate` writes.
struct Crate {
  std::string id{};
  JsonObject other_fields{};
  KUBELOOP_GENERATED_STRUCT(Crate)
};
struct Depot {
  ObjectMeta metadata{};
  std::vector<Crate> crates{};
  std::vector<std::string> doors{};
  std::map<std::string, std::string> codes{};
  KUBELOOP_GENERATED_RESOURCE(Depot)
};
constexpr std::array<std::string_view, 2> depot_crd{R"({"metadata":)", R"({"name":"depots"}})"};
// clang-format off
KUBELOOP_DEFINE_STRUCT(Crate,
  KUBELOOP_MEMBER(id, "id").required().base64(),
)
KUBELOOP_DEFINE_RESOURCE(Depot,
  GeneratedKind("example.com", "v1", "Depot", "depots").cluster_scoped().subresources("status").crd(depot_crd),
  KUBELOOP_MEMBER(metadata, "metadata"),
  KUBELOOP_MEMBER(crates, "crates").merge_keys("id"),
  KUBELOOP_MEMBER(doors, "doors").as_set(),
  KUBELOOP_MEMBER(codes, "codes").atomic(),
)
// clang-format on

static_assert(Resource<Shop> && CustomResource<Depot> && !CustomResource<Deployment>);
static_assert(WholeObject<DynamicObject> && Object<PartialObjectMetadata>);
static_assert(std::same_as<Ref<Shop>, std::shared_ptr<const Shop>>);
static_assert(max_nesting >= 256 && max_json_patch_operations >= 10'000 &&
              max_manifest_bytes >= std::size_t{256} << 20U);

template <Resource... Kinds>
std::string versions_of() {
  return ((resource_of<Kinds>().api_version() + ' ') + ...);
}

TEST_CASE("released: built-in kinds", "[compatibility]") {
  using namespace api;
  CHECK(
      versions_of<admissionregistration::v1::ValidatingWebhookConfiguration,
                  apiextensions::v1::CustomResourceDefinition, apiregistration::v1::APIService,
                  apps::v1::StatefulSet, authentication::v1::TokenReview,
                  authorization::v1::SubjectAccessReview, autoscaling::v1::HorizontalPodAutoscaler,
                  autoscaling::v2::HorizontalPodAutoscaler, batch::v1::CronJob,
                  certificates::v1::CertificateSigningRequest, coordination::v1::Lease,
                  core::v1::Pod, discovery::v1::EndpointSlice, events::v1::Event,
                  flowcontrol::v1::FlowSchema, networking::v1::Ingress, node::v1::RuntimeClass,
                  policy::v1::PodDisruptionBudget, rbac::v1::Role, resource::v1::ResourceClaim,
                  scheduling::v1::PriorityClass, storage::v1::StorageClass>() ==
      "admissionregistration.k8s.io/v1 apiextensions.k8s.io/v1 apiregistration.k8s.io/v1 apps/v1 "
      "authentication.k8s.io/v1 authorization.k8s.io/v1 autoscaling/v1 autoscaling/v2 batch/v1 "
      "certificates.k8s.io/v1 coordination.k8s.io/v1 v1 discovery.k8s.io/v1 events.k8s.io/v1 "
      "flowcontrol.apiserver.k8s.io/v1 networking.k8s.io/v1 node.k8s.io/v1 policy/v1 "
      "rbac.authorization.k8s.io/v1 resource.k8s.io/v1 scheduling.k8s.io/v1 storage.k8s.io/v1 ");
  CHECK(to_json(admission::v1::AdmissionResponse{.uid = "u", .allowed = true}).at("uid") == "u");

  const Deployment web{
      .metadata = {.name = "web", .namespace_ = "shop", .labels = {{"app", "web"}}},
      .spec = {.replicas = 0,
               .selector = {{.match_labels = {{"app", "web"}}}},
               .template_ = {.spec = {.volumes = {{.name = "tmp", .empty_dir = {{}}}},
                                      .containers = {{.name = "web",
                                                      .image = "nginx",
                                                      .resources = {.limits = {{"cpu", "1"}}}}}}}}};
  CHECK(to_json(web).at_pointer("/spec/replicas") == 0);
  CHECK(from_protobuf<Deployment>(to_protobuf(web)) == web);
  CHECK(from_yaml<Deployment>(to_yaml(web)) == web);
  CHECK(from_dynamic<Deployment>(to_dynamic(web)) == web);
  CHECK(resource_of<Deployment>() == ApiResource{.group = "apps",
                                                 .version = "v1",
                                                 .kind = "Deployment",
                                                 .plural = "deployments",
                                                 .scope = Scope::namespaced});
  CHECK(resource_of<Deployment>().qualified_plural() == "deployments.apps");
  CHECK(group_of("apps/v1") == "apps");
  CHECK(std::unordered_set{key_of(web)}.contains({.namespace_ = "shop", .name = "web"}));
  CHECK(key_of(web.metadata).to_string() == "shop/web");

  auto newer = from_yaml<ConfigMap>("novelty: 1");
  CHECK(to_json(newer).at("novelty") == 1);
  UnknownFields& unknown = newer.unknown_fields;
  unknown.clear();
  CHECK(unknown.empty());
}

TEST_CASE("released: own and generated kinds", "[compatibility]") {
  const Shop shop{.spec = {.sign = Sign::closed_for_lunch, .site_url = "a:b", .logo = "hi"}};
  CHECK(to_json(shop).at("spec") ==
        parse_json(R"({"motto": "welcome", "tills": 1, "sign": "ClosedForLunch", "siteURL": "a:b",
                       "logo": "aGk=", "shelves": [], "brands": [], "prices": {}})"));
  CHECK(from_json<Shop>(parse_yaml("spec: {sign: OUT}")).spec.sign == Sign::sold_out);
  const DynamicObject crd = crd_for<Shop, OldShop>();
  CHECK(crd.metadata.name == "shops.compatibility.example.com");
  CHECK(crd.content.at("spec").at_pointer("/versions/1/served") == false);
  CHECK(*crd_for<Region>().find({"spec", "scope"}) == "Cluster");

  const auto depot = from_yaml<Depot>("crates: [{id: aGk=, weight: 3}]");
  CHECK((depot.crates.at(0).id == "hi" && depot.crates.at(0).other_fields.at("weight") == 3));
  CHECK(crd_for<Depot>().metadata.name == "depots");

  DynamicObject any{.api_version = "v1", .kind = "ConfigMap", .metadata = {}, .content = {}};
  any.set({"data", "k"}, "v");
  CHECK(from_dynamic<ConfigMap>(any).data.at("k") == "v");
}

TEST_CASE("released: values", "[compatibility]") {
  Quantity amount = Quantity::parse("1") + Quantity::from_milli(500) * 2 - Quantity("1");
  amount *= 3;
  amount += -Quantity::from_integer(1, Quantity::Format::decimal);
  amount -= "500m";
  CHECK((amount.to_string() == "1500m" && amount.value() == 2 && amount.milli_value() == 1500));
  CHECK((amount.is_set() && !amount.is_zero() && amount.to_double() > 1.4 && amount < "2"));
  CHECK(Quantity::from_bytes(1024).format() == Quantity::Format::binary);

  const IntOrString share = "25%";
  CHECK((share.is_string() && share.as_string() == share.to_string()));
  CHECK((share.scaled(10, Rounding::up) == 3 && share.scaled(10, Rounding::down) == 2));
  CHECK((IntOrString(80).is_int() && IntOrString(80).as_int() == 80));

  const Time time = Time::parse("1970-01-01T01:00:10+01:00");
  CHECK((time == Time(WallTime(10s)) && time.unix_seconds() == 10 && time > Time()));
  CHECK((time.is_set() && time.time_point().time_since_epoch() == 10s));
  CHECK(MicroTime::from_unix(0, 5000).to_string() == "1970-01-01T00:00:00.000005Z");
  CHECK(MicroTime::from_unix(0, 5000).nanos() == 5000);
  CHECK(format_duration(parse_duration("90s")) == "1m30s");

  Box<Shelf> box;
  box.ensure().name = "top";
  CHECK((box.has_value() && box->name == "top" && *box == Shelf{"top"}));
  CHECK(box.emplace().name == "");
  box.reset();
  CHECK_FALSE(box);

  const RawJson raw = RawJson::from_text("[ 1 ]");
  CHECK((raw.is_set() && raw.text() == "[ 1 ]" && raw == RawJson::from_value(raw.parse())));
}

TEST_CASE("released: documents and patches", "[compatibility]") {
  const Json before = JsonObject{{"a", JsonArray{1, 2}}};
  const Json after = parse_json(R"({"b": true})");
  CHECK(write_json(before) == R"({"a":[1,2]})");
  CHECK(write_pretty_json(after, 1) == "{\n \"b\": true\n}");
  CHECK(write_yaml(after) == "b: true\n");
  CHECK(apply_merge_patch(before, make_merge_patch(before, after)) == after);
  CHECK(apply_json_patch(before, make_json_patch(before, after)) == after);
  const YamlDocument second = parse_yaml_documents("a: 1\n---\nb: yes\n").at(1);
  CHECK((second.value == after && second.line == 3 && second.repeated_key_lines.empty()));

  test::TemporaryDirectory folder;
  const std::string text = to_yaml(ConfigMap{.metadata = {.name = "m"}});
  CHECK(read_manifest(folder.write("m.yaml", text)) == parse_manifest(text));
}

TEST_CASE("released: selectors", "[compatibility]") {
  const std::map<std::string, std::string> labels{{"app", "web"}, {"n", "5"}};
  using Operator = Selector::Operator;
  const Selector all = Selector::from_terms({{.key = "app", .op = Operator::in, .values = {"web"}},
                                             {"app", Operator::not_in, {"db"}},
                                             {"app", Operator::exists},
                                             {"old", Operator::absent},
                                             {"n", Operator::greater, {"4"}},
                                             {"n", Operator::less, {"6"}}});
  CHECK((all.matches(labels) && Selector::parse(all.to_string()) == all));
  CHECK((Selector("app=web") & Selector{{"n", "5"}}) == Selector(labels));
  CHECK(Selector(Selector(labels).to_label_selector()).terms().at(0).matches("web"));
  CHECK((Selector::everything().empty() && !Selector::nothing().matches(labels)));
  CHECK_FALSE(Selector(Box<LabelSelector>()).matches(labels));

  const FieldSelector fields =
      FieldSelector::equals("a", "1") & FieldSelector::not_equals("b", "2");
  CHECK((fields == FieldSelector::parse(fields.to_string()) && !fields.empty()));
  CHECK(fields.terms().at(1) == FieldSelector::Term{.field = "b", .value = "2", .negated = true});
  CHECK(fields.matches([](const std::string& /*field*/) { return "1"; }));
}

TEST_CASE("released: metadata and conditions", "[compatibility]") {
  const Shop owner{.metadata = {.name = "a", .uid = "1"}};
  const Shop rival{.metadata = {.name = "b", .uid = "2"}};
  ObjectMeta child;
  set_controller(child, owner);
  add_owner(child, rival);
  CHECK((controller_of(child)->name == "a" && is_controlled_by(child, owner.metadata)));
  CHECK_THROWS_AS(set_controller(child, rival), OwnershipError);
  CHECK(remove_owner(child, rival.metadata));
  CHECK((add_finalizer(child, "a.b/c") && has_finalizer(child, "a.b/c") &&
         remove_finalizer(child, "a.b/c")));

  std::vector<Condition> conditions;
  CHECK(set_condition(conditions, {.type = "Ready", .status = "True", .reason = "Up"},
                      Time::from_unix(1)));
  CHECK(find_condition(conditions, "Ready")->last_transition_time == Time::from_unix(1));
  CHECK((is_condition_true(conditions, "Ready") && !is_condition_false(conditions, "Ready")));
  CHECK(remove_condition(conditions, "Ready"));
}

}  // namespace compatibility::objects
