// The types that the build generated from gadgets.yaml and trees.yaml.
#include <kubeloop/cache/informer.hpp>
#include <kubeloop/client/client.hpp>
#include <kubeloop/fake/api_server.hpp>
#include <kubeloop/loop/manual_loop.hpp>
#include <kubeloop/object/codec.hpp>

#include "forest_k8s_io_v1beta1.hpp"
#include "object/json_encoder.hpp"
#include "odd_things_example_com_v1.hpp"
#include "odd_things_example_com_v1alpha1.hpp"
#include "support/catch.hpp"
#include "support/paths.hpp"
#include "support/temporary_directory.hpp"

namespace kubeloop::generated_types_test {
namespace {

using forest_k8s_io::v1beta1::Tree;
using namespace odd_things_example_com::v1;

static_assert(CustomResource<Gadget> && CustomResource<Tree> && !Resource<GadgetSpec>);
static_assert(std::same_as<decltype(GadgetStatus::conditions), std::vector<Condition>>);
static_assert(std::same_as<decltype(GadgetSpec::selector), Box<LabelSelector>>);
// Condition would write an empty reason and message, which this schema does not demand.
static_assert(!std::same_as<decltype(GadgetStatus::loose_conditions), std::vector<Condition>>);

Json sample(const std::string& name) {
  return parse_yaml(test::read_file(test::source_path("test/generation/" + name)));
}

Json applied(const Gadget& gadget) {
  return detail::encode_apply_configuration(*detail::table_of<Gadget>(), &gadget, {}).at("spec");
}

TEST_CASE("awkward property names become members and keep their wire names", "[generation]") {
  const GadgetSpec spec = from_json<Gadget>(sample("gadget.yaml")).spec;
  CHECK(spec.class_ == "a");
  CHECK(spec.default_ == false);
  CHECK(spec.x_y == "b");
  CHECK(spec._2fa == true);
  CHECK(spec.linux_ == "c");
  CHECK(spec.foo_bar == "d");
  CHECK(spec.foo_bar_2 == "e");
  CHECK(spec.gr_e == "f");
  CHECK(spec.say_hi == "g");
  CHECK(spec.unknown_fields_ == "h");
  CHECK(spec.other_fields_ == "i");
  CHECK(spec.unknown_fields.empty());
  CHECK(std::string(GadgetSpecMode::fast_2) == "fast");
}

TEST_CASE("members hold typed values", "[generation]") {
  const GadgetSpec spec = from_json<Gadget>(sample("gadget.yaml")).spec;
  CHECK(spec.serial == std::numeric_limits<std::int64_t>::max());
  CHECK(spec.since == Time::parse("2024-01-02T01:04:05Z"));
  CHECK(spec.key == std::string("\0\xff", 2));
  CHECK(spec.size == Quantity("1536Mi"));
  CHECK_FALSE(spec.note);
  CHECK_FALSE(spec.gaps.at(1));
  CHECK(spec.plugin->other_fields.at("level") == 3);
  CHECK(spec.child->metadata.name == "c");
}

TEST_CASE("an object is written as it was read, also by a copy", "[generation]") {
  Json json = sample("gadget.yaml");
  json.at("spec").as_object()["future"] = parse_json(R"({"a":[]})");
  json.as_object()["status"] = GENERATE(
      parse_yaml("{}"), Json(), parse_yaml("conditions: []"),
      parse_yaml("conditions: [{type: A, observedGeneration: 0, lastTransitionTime: null}]"));
  const std::vector copies(2, from_json<Gadget>(json));
  CHECK(to_json(copies.front()) == json);
}

TEST_CASE("a changed member is written anew, and its neighbours as they came", "[generation]") {
  Json json = sample("gadget.yaml");
  auto gadget = from_json<Gadget>(json);
  gadget.spec.size = "2048Mi";
  gadget.spec.note = "now";
  gadget.spec.count.reset();
  gadget.spec.selector->match_labels["a"] = "b";
  JsonObject& spec = json.at("spec").as_object();
  spec["size"] = "2Gi";
  spec["note"] = "now";
  spec.erase("count");
  spec["selector"].at("matchLabels") = parse_yaml("a: b");
  CHECK(to_json(gadget) == json);
}

TEST_CASE("an apply holds only what was set", "[generation]") {
  CHECK(applied({.spec = {.count = 0, .marker = {{}}}}) == parse_yaml("{count: 0, marker: {}}"));
  CHECK(to_json(Gadget{.spec = {.count = 0}}).at("spec") == parse_yaml("{count: 0, image: ''}"));
  Gadget gadget{.spec = {.routes = {{.name = "a"}}}};
  gadget.spec.routes[0].methods.emplace();
  gadget.spec.plugin.ensure().other_fields["level"] = 1;
  CHECK(applied(gadget) == parse_yaml("{routes: [{name: a, methods: []}], plugin: {level: 1}}"));
}

TEST_CASE("a version with no properties keeps everything, and offers the same CRD",
          "[generation]") {
  using Early = odd_things_example_com::v1alpha1::Gadget;
  CHECK(from_yaml<Early>("spec: {a: 1}").other_fields.at("spec") == parse_yaml("a: 1"));
  CHECK(to_json(crd_for<Early>()) == sample("gadgets.yaml"));
  CHECK(to_json(crd_for<Gadget>()) == sample("gadgets.yaml"));
}

TEST_CASE("generated types work with a client, an informer and the fake server", "[generation]") {
  ManualLoop manual;
  const Client client(manual.loop(), std::make_shared<fake::ApiServer>(manual.loop()));
  const auto crds = client.dynamic({.group = "apiextensions.k8s.io",
                                    .version = "v1",
                                    .kind = "CustomResourceDefinition",
                                    .plural = "customresourcedefinitions",
                                    .scope = Scope::cluster});
  manual.run(crds.create(crd_for<Gadget>()));
  manual.run(crds.create(crd_for<Tree>()));

  const Tree tree{.metadata = {.name = "oak"},
                  .spec = {.forks = {{.nest = {{.owner = {{.name = "owl"}}}}}}}};
  CHECK(manual.run(client.resource<Tree>().apply(tree)).spec == tree.spec);

  const Json json = sample("gadget.yaml");
  manual.run(client.resource<Gadget>().create(from_json<Gadget>(json)));
  const Informer<Gadget> gadgets(client.resource<Gadget>());
  manual.spawn(gadgets.run());
  manual.run(gadgets.wait_for_sync());
  CHECK(to_json(*gadgets.lister().get({.namespace_ = "default", .name = "odd"})).at("spec") ==
        json.at("spec"));
  manual.stop();
}

}  // namespace
}  // namespace kubeloop::generated_types_test
