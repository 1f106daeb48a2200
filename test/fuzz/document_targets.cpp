// Documents with no type: JSON, YAML and patches.
#include <algorithm>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/manifest.hpp>
#include <kubeloop/object/patch.hpp>

#include "fake/schema/causes.hpp"
#include "fake/schema/strategic_merge.hpp"
#include "fuzz/target.hpp"
#include "object/json_diff.hpp"

namespace kubeloop::fuzz {
namespace {

using detail::same_json;

void fuzz_json(std::string_view input) {
  const auto value = attempt([&] { return parse_json(input); });
  if (!value) return;
  require(same_json(parse_json(write_json(*value)), *value), "JSON reads back");
  require(same_json(parse_json(write_pretty_json(*value)), *value), "indented JSON reads back");
  require(same_json(parse_yaml(write_yaml(*value)), *value), "JSON written as YAML reads back");
  if (value->is_structured()) require(parse_yaml(input) == *value, "JSON is YAML");
}

void fuzz_yaml(std::string_view input) {
  const auto documents = attempt([&] { return parse_yaml_documents(input); });
  if (!documents) return;
  for (const YamlDocument& document : *documents) {
    require(same_json(parse_yaml(write_yaml(document.value)), document.value), "YAML reads back");
  }
  const auto objects = attempt([&] { return parse_manifest(input); });
  if (!objects) return;
  for (const DynamicObject& object : *objects) {
    require(!object.kind.empty() && !object.api_version.empty(), "an object has a type");
  }
}

void check_patch_laws(const Json& before, const Json& after) {
  require(same_json(apply_json_patch(before, make_json_patch(before, after)), after),
          "a JSON patch leads from any value to any other");
  require(make_json_patch(after, after).as_array().empty(), "equal values need no operation");
  const Json merged = apply_merge_patch(before, after);
  require(same_json(apply_merge_patch(merged, after), merged), "a merge patch repeats harmlessly");
  require(same_json(apply_merge_patch(before, make_merge_patch(before, merged)), merged),
          "a merge patch is found again from its result");
}

void fuzz_patch(std::string_view input) {
  const auto texts = split_line(input);
  const auto target = attempt([&] { return parse_json(texts.first); });
  const auto patch = attempt([&] { return parse_json(texts.second); });
  if (!target || !patch) return;
  check_patch_laws(*target, *patch);
  if (patch->is_array()) {
    if (const auto result = attempt<Error>([&] { return apply_json_patch(*target, *patch); })) {
      require(same_json(parse_json(write_json(*result)), *result), "a result is within the limits");
      check_patch_laws(*result, *target);
    }
  } else if (target->is_object()) {
    Json pod = *target;
    try {
      fake::detail::strategic_merge(
          fake::detail::built_in_schema(api::core::v1::Pod::kubeloop_table), pod, *patch);
    } catch (const fake::detail::Rejection&) {
      return;
    }
    require(pod.is_object(), "a strategic merge leaves an object");
  }
}

Texts yaml_seeds() {
  return {R"(# A comment.
apiVersion: v1
kind: ConfigMap
metadata: &meta
  name: a
  labels: {on: "yes", mode: '0555'}
other:
  <<: *meta
  numbers: [0555, 0x1F, 1_000, -1.5e3, ~, off, !!str 1, !!binary aGk=]
  text: |+
    one
     two
  folded: >-
    three
    four
---
apiVersion: v1
kind: PodList
items:
- metadata: {name: "b\t\u00e9\x41"}
  ? spec
  : null
)",
          R"([{"apiVersion": "v1", "kind": "List", "items": []}])",
          "\xEF\xBB\xBF"
          "apiVersion: v1\r\nkind: Pod\r\n...\r\n"};
}

Texts patch_seeds() {
  const std::string pod = R"({"metadata":{"finalizers":["a"]},"spec":{"volumes":[{"name":"v"}],)"
                          R"("containers":[{"name":"a","ports":[{"containerPort":1}]}]}})"
                          "\n";
  const std::string list = "{\"l\":[1,2.5],\"a/b\":{\"~\":null}}\n";
  return {list + R"([{"op":"add","path":"/l/-","value":3},{"op":"remove","path":"/a~1b/~0"}])",
          list + R"([{"op":"copy","from":"","path":"/l/0"},{"op":"move","from":"/l","path":"/m"}])",
          list + R"([{"op":"test","path":"/l/0","value":1},{"op":"replace","path":"","value":0}])",
          list + R"({"l":null,"a/b":{"c":[null]}})",
          pod + R"({"spec":{"$setElementOrder/containers":[{"name":"b"},{"name":"a"}],)"
                R"("containers":[{"name":"b"},{"name":"a","ports":[{"$patch":"replace"}]}]}})",
          pod + R"({"metadata":{"$deleteFromPrimitiveList/finalizers":["a"]},"spec":{"volumes":)"
                R"([{"name":"v","$retainKeys":["name"]},{"name":"w","$patch":"delete"}]}})"};
}

}  // namespace

std::vector<Target> document_targets() {
  return {
      {"json", fuzz_json,
       [] {
         return Texts{R"({"a":[1,-0.0,1e-7,18446744073709551615,true,null],"b":{"":"yes"}})",
                      R"(["\u0000\ud83d\ude00\n", " a: #b\n\n", "0o17", "1:30"])"};
       },
       R"(false \u2028 \u0085 \ufeff \t \r << --- ... ~ .inf 0x 1e308 9007199254740993)"},
      {"yaml", fuzz_yaml, yaml_seeds,
       "!!int !!float !!bool !!null !!merge %YAML %TAG &a *a .inf .nan 0b 0o \\N \\_ \\U0001F600 "
       "|2 \xFF\xFE \xC2\x85 generateName"},
      {"patch", fuzz_patch, patch_seeds, "\"merge\" {} [] null -0.0 1e0 18446744073709551615"},
  };
}

}  // namespace kubeloop::fuzz
