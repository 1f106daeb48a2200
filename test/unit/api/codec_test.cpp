#include <kubeloop/api/apiextensions/v1.hpp>
#include <kubeloop/api/apps/v1.hpp>
#include <kubeloop/api/authentication/v1.hpp>
#include <kubeloop/api/coordination/v1.hpp>
#include <kubeloop/api/resource/v1.hpp>
#include <kubeloop/object/codec.hpp>

#include "api/built_in_kinds.hpp"
#include "object/json_diff.hpp"
#include "object/json_encoder.hpp"
#include "object/kept_fields.hpp"
#include "object/protobuf.hpp"
#include "support/catch.hpp"
#include "support/random_object.hpp"

namespace kubeloop::codec_test {
namespace {

using api::apps::v1::Deployment;
using api::apps::v1::DeploymentSpec;
namespace core = api::core::v1;

template <class T>
Json applied(const T& object, const std::vector<detail::FieldChain>& zeros = {}) {
  return detail::encode_apply_configuration(T::kubeloop_table, &object, zeros);
}

TEST_CASE("zeros that Kubernetes tells from absence are sent", "[api]") {
  CHECK(applied(Deployment{.spec = {.replicas = 0}}).at("spec") == parse_json(R"({"replicas":0})"));
  CHECK(to_json(core::Volume{.name = "v", .empty_dir = {{}}}) ==
        parse_json(R"({"name":"v","emptyDir":{}})"));
  CHECK(to_json(core::Volume{.name = "v", .empty_dir = {}}) == parse_json(R"({"name":"v"})"));
  const core::PersistentVolumeClaim claim{.spec = {.storage_class_name = ""}};
  CHECK(applied(claim).at("spec") == parse_json(R"({"storageClassName":""})"));
  CHECK(from_protobuf<core::PersistentVolumeClaim>(to_protobuf(claim)) == claim);
}

TEST_CASE("an apply holds only what was set, and the zeros that it names", "[api]") {
  const core::Service service{.spec = {.ports = {{.port = 80}}}};
  CHECK(applied(service) ==
        parse_json(R"({"apiVersion":"v1","kind":"Service","spec":{"ports":[{"port":80}]}})"));
  CHECK(
      applied(Deployment{}, {FieldPath(&Deployment::spec, &DeploymentSpec::paused).detail_chain()})
          .at("spec") == parse_json(R"({"paused":false})"));
  const FieldPath node_port(&core::Service::spec, &core::ServiceSpec::ports,
                            &core::ServicePort::node_port);
  CHECK(applied(service, {node_port.detail_chain()}).at_pointer("/spec/ports/0/nodePort") == 0);
}

TEST_CASE("an apply leaves out empty lists and maps, which old servers count as changes", "[api]") {
  const auto deployment = from_yaml<Deployment>(
      "{metadata: {labels: {}}, spec: {template: {spec: {containers: [{name: a, env: []}]}}}}");
  CHECK(applied(deployment) == parse_json(R"({"apiVersion":"apps/v1","kind":"Deployment",
      "spec":{"template":{"spec":{"containers":[{"name":"a"}]}}}})"));
}

TEST_CASE("a quantity may be a JSON number", "[api]") {
  const auto resources =
      from_json<core::ResourceRequirements>(parse_json(R"({"limits":{"a":2,"b":0.1,"c":129e6}})"));
  CHECK(resources.limits == decltype(resources.limits){{"a", "2"}, {"b", "100m"}, {"c", "129M"}});
}

TEST_CASE("a plain field that a later release added is sent only when it is set", "[api]") {
  using Status = api::apiextensions::v1::CustomResourceDefinitionStatus;
  const auto bytes_of = [](const Status& status) {
    return detail::encode_message(Status::kubeloop_table, &status);
  };
  const Status unset;
  const Status set{.observed_generation = 7};
  CHECK_FALSE(to_json(unset).as_object().contains("observedGeneration"));
  CHECK(to_json(set).at("observedGeneration") == 7);
  // Field 4, as a varint.
  CHECK(bytes_of(set) == bytes_of(unset) + "\x20\x07");
}

TEST_CASE("a list of booleans keeps its false items in both encodings", "[api]") {
  using api::resource::v1::DeviceAttribute;
  const DeviceAttribute attribute{.bools = {false, true, false}};
  CHECK(to_json(attribute) == parse_yaml("bools: [false, true, false]"));
  CHECK(from_yaml<DeviceAttribute>("bools: [false, true, false]") == attribute);
  DeviceAttribute again;
  detail::decode_message(DeviceAttribute::kubeloop_table,
                         detail::encode_message(DeviceAttribute::kubeloop_table, &attribute),
                         &again);
  CHECK(again == attribute);
}

TEST_CASE("null reads as empty, even where the schema requires a list", "[api]") {
  CHECK(from_yaml<core::Pod>("{metadata: {creationTimestamp: null}, spec: {containers: null}}") ==
        core::Pod{});
}

TEST_CASE("a renewTime on a whole second has six fraction digits", "[api]") {
  const api::coordination::v1::LeaseSpec spec{.renew_time = MicroTime::from_unix(86400)};
  CHECK(to_json(spec).at("renewTime") == "1970-01-02T00:00:00.000000Z");
}

TEST_CASE("unknown JSON fields survive a copy and a change, and == and apply ignore them",
          "[api]") {
  const auto read = from_yaml<core::Pod>("spec: {volumes: [{name: v, tape: {reel: 2}}]}");
  core::Pod changed = read;
  changed.spec.volumes.at(0).name = "w";
  CHECK(to_json(changed).at_pointer("/spec/volumes/0") == parse_yaml("{name: w, tape: {reel: 2}}"));
  CHECK(read == core::Pod{.spec = {.volumes = {{.name = "v"}}}});
  CHECK(applied(read).at_pointer("/spec/volumes/0") == parse_yaml("name: v"));
  CHECK(detail::find_unknown_fields(core::Pod::kubeloop_table, &read).json ==
        std::vector<std::string>{"spec.volumes[0].tape"});
}

TEST_CASE("unknown protobuf fields return to the message that held them", "[api]") {
  std::string source;
  detail::append_protobuf_field(source, 99, "tape");
  std::string bytes;
  detail::append_protobuf_field(bytes, 1, "v");
  detail::append_protobuf_field(bytes, 2, source);
  detail::append_protobuf_field(bytes, 99, "outer");
  core::Volume volume;
  detail::decode_message(core::Volume::kubeloop_table, bytes, &volume);
  CHECK(detail::encode_message(core::Volume::kubeloop_table, &volume) == bytes);
}

TEST_CASE("a CRD's schema unions read the same from JSON and protobuf", "[api]") {
  using api::apiextensions::v1::CustomResourceDefinition;
  const Json schema = parse_yaml(R"(
properties:
  a: {additionalProperties: false, maximum: 1.5, default: {x: 1}, enum: [1, b]}
  b: {additionalProperties: {type: string}, items: [{type: integer}], minimum: 2}
  c: {items: {$ref: x}, dependencies: {d: [e], f: {type: object}}})");
  Json json = parse_yaml("spec: {versions: [{schema: {openAPIV3Schema: null}}]}");
  const char* path = "/spec/versions/0/schema/openAPIV3Schema";
  json.at_pointer(path) = schema;
  const auto crd = from_json<CustomResourceDefinition>(json);
  const auto again = from_protobuf<CustomResourceDefinition>(to_protobuf(crd));
  CHECK(again == crd);
  CHECK(to_json(again).at_pointer(path) == schema);
}

TEST_CASE("a schema nested 100 deep decodes, and one beyond the limit is refused", "[api]") {
  using api::apiextensions::v1::JSONSchemaProps;
  const auto nested = [](int depth) {
    JSONSchemaProps schema;
    for (int level = 0; level < depth; ++level) schema = {.not_ = std::move(schema)};
    return schema;
  };
  CHECK(from_json<JSONSchemaProps>(parse_json(write_json(to_json(nested(100))))) == nested(100));
  const JSONSchemaProps deep = nested(300);
  JSONSchemaProps target;
  CHECK_THROWS_WITH(detail::decode_message(
                        JSONSchemaProps::kubeloop_table,
                        detail::encode_message(JSONSchemaProps::kubeloop_table, &deep), &target),
                    mentions("nested too deeply"));
}

TEST_CASE("lists inside maps, negative numbers and bytes round-trip in protobuf", "[api]") {
  const api::authentication::v1::TokenReview review{
      .status = {.user = {.extra = {{"k", {"a", "b"}}}}}};
  CHECK(from_protobuf<api::authentication::v1::TokenReview>(to_protobuf(review)) == review);
  const core::Pod pod{.spec = {.priority = -7}};
  CHECK(from_protobuf<core::Pod>(to_protobuf(pod)) == pod);
  const core::Secret secret{.data = {{"empty", ""}, {"raw", std::string("\0\xff", 2)}}};
  CHECK(from_protobuf<core::Secret>(to_protobuf(secret)) == secret);
  CHECK(to_json(secret).at("data") == parse_json(R"({"empty":"","raw":"AP8="})"));
}

TEST_CASE("protobuf that is cut short, or of another kind, is a DecodeError", "[api]") {
  const std::string bytes = to_protobuf(core::ConfigMap{.data = {{"key", "value"}}});
  // The last four bytes are two empty fields, without which the object is still whole.
  for (std::size_t size = 0; size < bytes.size() - 4; ++size) {
    REQUIRE_THROWS_AS(from_protobuf<core::ConfigMap>(bytes.substr(0, size)), DecodeError);
  }
  CHECK_THROWS_WITH(from_protobuf<core::Secret>(bytes), mentions(R"(the input is "ConfigMap")"));
}

TEST_CASE("the empty object of every built-in kind survives both encodings", "[api]") {
  CHECK(detail::built_in_kinds().size() > 70);
  for (const detail::TypeTable* table : detail::built_in_kinds()) {
    INFO(table->name);
    const Json json = detail::encode_json(*table, table->make().get());
    const auto object = table->make();
    detail::decode_json(*table, json, object.get());
    const auto again = table->make();
    detail::decode_protobuf(*table, detail::encode_protobuf(*table, object.get()), again.get());
    CHECK(detail::encode_json(*table, again.get()) == json);
    CHECK(detail::find_built_in_kind(json.at("apiVersion").as_string(), table->kind->kind) ==
          table);
  }
}

TEST_CASE("random objects of every built-in kind survive JSON, YAML and protobuf", "[api]") {
  test::RandomObjects random(5);
  for (const detail::TypeTable* table : detail::built_in_kinds()) {
    for (const std::size_t percent : {40U, 70U, 90U}) {
      const auto object = random.make(*table, percent);
      const Json json = detail::encode_json(*table, object.get());
      const std::string protobuf = detail::encode_protobuf(*table, object.get());
      INFO(write_json(json));
      const auto from_text = table->make();
      detail::decode_json(*table, parse_json(write_json(json)), from_text.get());
      REQUIRE(detail::encode_protobuf(*table, from_text.get()) == protobuf);
      const auto from_bytes = table->make();
      detail::decode_protobuf(*table, protobuf, from_bytes.get());
      REQUIRE(detail::encode_json(*table, from_bytes.get()) == json);
      REQUIRE(detail::same_json(parse_yaml(write_yaml(json)), json));
    }
  }
}

TEST_CASE("a Box copies deeply, and refuses to be read when absent", "[api]") {
  core::Container first{.security_context = {{.run_as_user = 1}}};
  core::Container second = first;
  second.security_context->run_as_user = 2;
  CHECK(first.security_context->run_as_user == 1);
  CHECK(first != second);
  CHECK_THROWS_AS(first.lifecycle->post_start, InvalidArgument);
  first.lifecycle.ensure().stop_signal = core::Signal::sigterm;
  CHECK(to_json(first).at("lifecycle") == parse_json(R"({"stopSignal":"SIGTERM"})"));
}

}  // namespace
}  // namespace kubeloop::codec_test
