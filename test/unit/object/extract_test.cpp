#include <kubeloop/api/apps/v1.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/extract.hpp>

#include "object/field_set.hpp"
#include "support/catch.hpp"
#include "support/widget.hpp"

namespace kubeloop::extract_test {
namespace {

using api::apps::v1::Deployment;
using detail::FieldSet;
using test::Widget;

FieldSet set_of(std::string_view yaml) { return FieldSet::parse(parse_yaml(yaml)); }

TEST_CASE("field sets read FieldsV1, combine, and write it back", "[object][extract]") {
  const FieldSet left = set_of("{f:a: {.: {}, f:b: {}}, f:c: {}}");
  const FieldSet right = set_of("{f:a: {}, f:d: {}}");
  CHECK(Json(left.to_json()) == parse_yaml("{f:a: {.: {}, f:b: {}}, f:c: {}}"));
  CHECK((left & right) == set_of("f:a: {}"));
  CHECK((FieldSet(left) -= right) == set_of("{f:a: {f:b: {}}, f:c: {}}"));
  CHECK((FieldSet(left) |= right).paths() == std::vector<std::string>{".a", ".c", ".d", ".a.b"});
  CHECK(set_of(R"('k:{"b": 1, "a": "x"}': {})").paths() ==
        std::vector<std::string>{R"([a="x",b=1])"});
  for (const char* bad : {"[]", "a: {}", "f:a: 1", "'k:3': {}", "'v:': {}"}) {
    CHECK_THROWS_AS(set_of(bad), DecodeError);
  }
}

template <class T>
T with_owner(std::string_view yaml, std::string_view fields) {
  T object = from_yaml<T>(yaml);
  object.metadata.name = "one";
  object.metadata.resource_version = "7";
  object.metadata.managed_fields.push_back({.manager = "me",
                                            .operation = "Apply",
                                            .fields_v1 = RawJson::from_value(parse_yaml(fields))});
  return object;
}

template <class T>
T fetched_deployment() {
  return with_owner<T>(R"(
    apiVersion: apps/v1
    kind: Deployment
    spec:
      replicas: 3
      selector: {matchLabels: {app: web}}
      template:
        spec:
          containers:
          - {name: other, image: o}
          - {name: web, image: w, imagePullPolicy: Always, ports: [{containerPort: 80, protocol: TCP}]}
  )",
                       R"(
    f:spec:
      f:paused: {}
      f:selector: {}
      f:template:
        f:spec:
          f:containers:
            'k:{"name":"web"}':
              .: {}
              f:name: {}
              f:image: {}
              f:tty: {}
              f:ports: {'k:{"containerPort":80,"protocol":"TCP"}': {.: {}, f:containerPort: {}}}
  )");
}

TEST_CASE("extract gives what a manager owns, its zeros too, with changes", "[object][extract]") {
  auto part = extract(fetched_deployment<Deployment>(), "me");
  Json expected = parse_yaml(R"(
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: one}
    spec:
      paused: false
      selector: {matchLabels: {app: web}}
      template: {spec: {containers: [{name: web, image: w, tty: false, ports: [{containerPort: 80}]}]}}
  )");
  CHECK(part.to_json() == expected);

  part->spec.template_.spec.containers.at(0).image = "x";
  part->spec.replicas = 0;
  expected.at_pointer("/spec/template/spec/containers/0/image") = "x";
  expected.at("spec").as_object()["replicas"] = 0;
  CHECK(part.to_json() == expected);

  part->spec = {};
  CHECK(part.to_json().at("spec") == parse_yaml("paused: false"));
}

TEST_CASE("in a dynamic object of a built-in kind an owned zero is null", "[object][extract]") {
  auto part = extract(fetched_deployment<DynamicObject>(), "me");
  part->set({"spec", "replicas"}, 2);
  CHECK(part.to_json().at("spec") == parse_yaml(R"(
    paused: null
    replicas: 2
    selector: {matchLabels: {app: web}}
    template: {spec: {containers: [{name: web, image: w, tty: null, ports: [{containerPort: 80}]}]}}
  )"));
}

TEST_CASE("a plain member that was not owned is claimed only on purpose", "[object][extract]") {
  auto part =
      extract(with_owner<Widget>("spec: {color: red, size: 5}", "f:spec: {f:color: {}}"), "me");
  CHECK(part.to_json().at("spec") == parse_yaml("color: red"));
  CHECK(!part.to_json().as_object().contains("status"));
  const std::vector<detail::FieldChain> zeros{
      FieldPath(&Widget::spec, &test::WidgetSpec::size).detail_chain()};
  CHECK(part.detail_configuration(zeros).at("spec") == parse_yaml("{color: red, size: 1}"));
  part->spec.size = 0;
  CHECK(part.to_json().at("spec") == parse_yaml("{color: red, size: 0}"));
}

TEST_CASE("other managers and subresources own nothing but the name", "[object][extract]") {
  const Json bare = parse_yaml("{apiVersion: apps/v1, kind: Deployment, metadata: {name: one}}");
  CHECK(extract(fetched_deployment<Deployment>(), "you").to_json() == bare);
  CHECK(extract(fetched_deployment<Deployment>(), "me", "status").to_json() == bare);
}

TEST_CASE("extract refuses where an apply would lose fields", "[object][extract]") {
  CHECK_THROWS_WITH(
      extract(with_owner<Widget>("spec: {shape: round}", "f:spec: {f:shape: {}}"), "me"),
      mentions(R"(owns the field "shape")"));
  auto stripped = fetched_deployment<Deployment>();
  stripped.metadata.managed_fields.clear();
  CHECK_THROWS_WITH(extract(stripped, "me"), mentions("has no managedFields"));
}

}  // namespace
}  // namespace kubeloop::extract_test
