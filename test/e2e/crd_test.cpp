// A real server enforces what the options of a user's structs say.
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/crd.hpp>
#include <kubeloop/object/fields.hpp>

#include "support/catch.hpp"
#include "support/control_plane.hpp"

namespace kubeloop::crd_test {
namespace {

enum class Transport : std::uint8_t { unix_socket, tcp };
KUBELOOP_ENUM(Transport, unix_socket, (tcp, .name("TCP")))

struct Listener {
  std::string name{};
  Transport transport{};
};
KUBELOOP_FIELDS(Listener, (name, .max_length(8)), transport)

struct FleetSpec {
  std::string image{};
  std::int32_t replicas{2};
  bool paused{};
  std::optional<double> share{};
  std::optional<std::int64_t> block{};
  std::string tier{"gold"};
  std::optional<std::string> address{};
  std::vector<std::string> zones{};
  std::vector<Listener> listeners{};
  std::map<std::string, std::string> selector{};
  Box<api::core::v1::PodTemplateSpec> template_{};
};
KUBELOOP_FIELDS(FleetSpec, (image, .required().min_length(2).description("What each member runs.")),
                (replicas, .minimum(0).maximum(9)), (paused, .defaulted()),
                (share, .greater_than(0).less_than(1.5)), (block, .multiple_of(512)),
                (tier, .one_of({"gold", "iron"}).rule("self == oldSelf", "the tier is fixed")),
                (address, .format("ipv4")),
                (zones, .as_set().min_items(1).max_items(3).pattern("^[a-z]+$")),
                (listeners, .merge_keys("name").max_items(4).item_rule("self.name != 'admin'")),
                (selector, .atomic().max_items(2)), template_)

struct FleetStatus {
  std::int32_t replicas{};
  std::string selector{};
  std::vector<Condition> conditions{};
};
KUBELOOP_FIELDS(FleetStatus, replicas, selector, (conditions, .merge_keys("type")))

struct Fleet {
  ObjectMeta metadata{};
  FleetSpec spec{};
  FleetStatus status{};
};
KUBELOOP_RESOURCE(Fleet, "rules.example.com", "v1", "fleets",
                  .storage()
                      .short_names("fl")
                      .rule("self.metadata.name != 'root'", "that name is taken")
                      .column("Wanted", ".spec.replicas")
                      .column("Ready", ".status.conditions[?(@.type=='Ready')].status")
                      .wide_column("Image", ".spec.image")
                      .selectable(".spec.tier")
                      .scale(".spec.replicas", ".status.replicas", ".status.selector"))

struct BetaFleet {
  ObjectMeta metadata{};
  FleetSpec spec{};
};
KUBELOOP_RESOURCE(BetaFleet, "rules.example.com", "v1beta1", "fleets",
                  .kind("Fleet").deprecated("move to v1"))

struct AlphaFleet {
  ObjectMeta metadata{};
};
KUBELOOP_RESOURCE(AlphaFleet, "rules.example.com", "v1alpha1", "fleets", .kind("Fleet").unserved())

bool has_selectable_fields() { return test::kubernetes_minor_version() >= 31; }

std::string fleet_crd() {
  Json crd = to_json(crd_for<AlphaFleet, BetaFleet, Fleet>());
  if (!has_selectable_fields()) {
    crd.at("spec").at("versions").as_array().back().as_object().erase("selectableFields");
  }
  return write_json(crd);
}

struct Fleets {
  test::ControlPlane& plane = test::shared_control_plane();
  std::string space = plane.fresh_namespace();

  Fleets() {
    static const std::string installed = plane.kubectl({"create", "-f", "-"}, fleet_crd());
    REQUIRE(test::eventually([&] { return run({"get", "fl"}).exit_code == 0; }));
  }
  test::ProcessResult run(std::vector<std::string> words, const std::string& input = {}) const {
    words.insert(words.end(), {"-n", space});
    return plane.try_kubectl(words, input);
  }
  test::ProcessResult apply(const std::string& spec, const std::string& manager = "first",
                            const std::string& name = "a") const {
    return run({"apply", "--server-side", "--field-manager", manager, "-o", "json", "-f", "-"},
               "apiVersion: rules.example.com/v1\nkind: Fleet\nmetadata: {name: " + name +
                   "}\nspec: {" + spec + "}");
  }
  Json stored(const std::string& spec, const std::string& manager = "first") const {
    const auto result = apply(spec, manager);
    INFO(result.err);
    REQUIRE(result.exit_code == 0);
    return parse_json(result.out);
  }
};

TEST_CASE("a server refuses what breaks a rule of a struct", "[crd]") {
  const Fleets fleets;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"replicas: -1", "greater than or equal to 0"},
      {"replicas: 10", "less than or equal to 9"},
      {"share: 0", "greater than 0"},
      {"share: 1.5", "less than 1.5"},
      {"block: 500", "multiple of 512"},
      {"tier: tin", R"(supported values: "gold", "iron")"},
      {"address: nowhere", "must be of type ipv4"},
      {"zones: []", "at least 1 items"},
      {"zones: [a, b, c, d]", "at most 3 items"},
      {"zones: [a, a]", "duplicate entries"},
      {"zones: [A]", "should match '^[a-z]+$'"},
      {"listeners: [{name: a}, {name: a}]", "duplicate entries"},
      {"listeners: [{name: overlong1}]", "Too long"},
      {"listeners: [{name: admin}]", "failed rule: self.name != 'admin'"},
      {"listeners: [{name: a, transport: Udp}]", R"(supported values: "UnixSocket", "TCP")"},
      {"selector: {a: a, b: b, c: c}", "at most 2 items"},
  };
  for (const auto& [spec, message] : cases) {
    CHECK_THAT(fleets.apply("image: web, " + spec).err, mentions(message));
  }
  CHECK_THAT(fleets.apply("replicas: 1").err, mentions("spec.image: Required value"));
  CHECK_THAT(fleets.apply("image: w").err, mentions("at least 2 chars"));
  CHECK_THAT(fleets.apply("image: web", "first", "root").err, mentions("that name is taken"));
  fleets.stored("image: web, share: 1.25, block: 1024, address: 10.0.0.1");
  CHECK_THAT(fleets.apply("image: web, tier: iron").err, mentions("the tier is fixed"));
}

TEST_CASE("a server fills in defaults, and merges as the options say", "[crd]") {
  const Fleets fleets;
  CHECK(fleets.stored("image: web").at("spec") ==
        parse_yaml("{image: web, replicas: 2, paused: false, tier: gold}"));
  fleets.stored("image: web, zones: [a], listeners: [{name: a}], selector: {a: a}");
  const auto fleet = from_json<Fleet>(
      fleets.stored("zones: [b], listeners: [{name: b, transport: TCP}]", "second"));
  CHECK(fleet.spec.zones == std::vector<std::string>{"a", "b"});
  REQUIRE(fleet.spec.listeners.size() == 2);
  CHECK(fleet.spec.listeners[0].transport == Transport::unix_socket);
  CHECK(fleet.spec.listeners[1].transport == Transport::tcp);
  CHECK_THAT(fleets.apply("selector: {b: b}", "second").err, mentions("conflict"));
}

TEST_CASE("an embedded pod template keeps its labels", "[crd]") {
  const Fleets fleets;
  const api::core::v1::PodTemplateSpec pod{
      .metadata = {.labels = {{"app", "web"}}, .annotations = {{"note", "kept"}}},
      .spec = {.volumes = {{.name = "scratch", .empty_dir = {{}}}},
               .containers = {{.name = "app", .resources = {.limits = {{"memory", "1Gi"}}}}}}};
  const Json stored = fleets.stored("image: web, template: " + write_json(to_json(pod)));
  CHECK(*from_json<Fleet>(stored).spec.template_ == pod);
}

TEST_CASE("kubectl finds the columns, the scale, the descriptions and the versions", "[crd]") {
  const Fleets fleets;
  fleets.stored("image: web");
  CHECK(fleets.run({"scale", "fleet/a", "--replicas=7"}).exit_code == 0);
  CHECK(fleets
            .run({"patch", "fleet/a", "--subresource=status", "--type=merge", "-p",
                  R"({"status":{"conditions":[{"type":"Ready","status":"True","reason":"Up",
                        "message":"","lastTransitionTime":"2024-01-02T03:04:05Z"}]}})"})
            .exit_code == 0);
  CHECK(fleets.run({"get", "fl"}).out == "NAME   WANTED   READY\na      7        True\n");
  CHECK_THAT(fleets.run({"get", "fl", "-o", "wide"}).out, mentions("IMAGE"));
  if (has_selectable_fields()) {
    CHECK(fleets.run({"get", "fl", "-o", "name", "--field-selector=spec.tier=gold"}).out ==
          "fleet.rules.example.com/a\n");
  }
  CHECK(test::eventually([&] {
    return fleets.run({"explain", "fleet.spec.image"}).out.find("What each member runs.") !=
           std::string::npos;
  }));
  CHECK_THAT(fleets.run({"get", "fleets.v1beta1.rules.example.com"}).err, mentions("move to v1"));
  CHECK(fleets.run({"get", "--raw", "/apis/rules.example.com/v1alpha1/fleets"}).exit_code != 0);
  CHECK(fleets.run({"get", "crd/fleets.rules.example.com", "-o=jsonpath={.status.storedVersions}"})
            .out == R"(["v1"])");
}

}  // namespace
}  // namespace kubeloop::crd_test
