#include <kubeloop/object/json.hpp>

#include "object/protobuf.hpp"
#include "support/catch.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace kubeloop::convert_test {
namespace {

constexpr auto pod = R"(apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
  - env:
    - name: DEBUG
      value: "yes"
    name: app
    resources:
      limits:
        memory: 1536Mi
  volumes:
  - emptyDir: {}
    name: scratch
)";

constexpr auto widget = R"(apiVersion: example.com/v1
kind: Widget
metadata:
  name: a
spec:
  empty: []
  nothing: null
  ratio: 0.1
  serial: 9007199254740993
)";

test::ProcessResult run(std::vector<std::string> arguments, const std::string& input = "") {
  arguments.insert(arguments.begin(), test::program_path("kubeloop"));
  return test::run_process(std::move(arguments), {.input = input});
}

std::string converted(const std::string& input, const std::string& to) {
  const auto result = run({"convert", "-", "--to", to}, input);
  REQUIRE(result.err.empty());
  REQUIRE(result.exit_code == 0);
  return result.out;
}

std::string refusal(const std::string& input, const std::string& to) {
  const auto result = run({"convert", "-", "--to", to}, input);
  CHECK(result.exit_code == 1);
  CHECK(result.out.empty());
  return result.err;
}

std::string joined(const std::string& first, const std::string& second) {
  return first + "---\n" + second;
}

TEST_CASE("convert takes an object through all three encodings unchanged", "[command]") {
  const auto protobuf = converted(pod, "protobuf");
  CHECK(protobuf.starts_with(detail::protobuf_magic));
  const auto json = converted(protobuf, "json");
  CHECK(parse_json(json).at_pointer("/spec/containers/0/env/0/value") == "yes");
  CHECK(converted(json, "yaml") == pod);
}

TEST_CASE("convert passes a built-in kind through its struct", "[command]") {
  const std::string quota = "{apiVersion: v1, kind: ResourceQuota, spec: {hard: {cpu: ";
  CHECK_THAT(converted(quota + "0.5}}}", "yaml"), mentions("cpu: 500m"));
  CHECK_THAT(refusal(joined(pod, quota + "lots}}}"), "yaml"),
             mentions("line 18") && mentions("spec.hard.cpu") && mentions("not a quantity"));
}

TEST_CASE("convert keeps all of a custom object, which has no protobuf", "[command]") {
  CHECK(converted(converted(widget, "json"), "yaml") == widget);
  CHECK_THAT(refusal(widget, "protobuf"), mentions("Widget") && mentions("no protobuf form"));
  CHECK_THAT(
      refusal(detail::seal_envelope({.api_version = "a/v1", .kind = "B", .raw = ""}), "json"),
      mentions("a/v1 B") && mentions("cannot be read"));
}

TEST_CASE("convert writes several objects as documents, or as a list", "[command]") {
  CHECK(converted(joined(pod, joined("# empty\n", widget)), "yaml") == joined(pod, widget));

  const auto list = parse_json(converted(joined(pod, widget), "json"));
  CHECK(list.at("kind") == "List");
  CHECK(list.at_pointer("/items/1/kind") == "Widget");

  const auto pods = parse_json(converted(converted(joined(pod, pod), "protobuf"), "json"));
  CHECK(pods.at("kind") == "PodList");
  CHECK(pods.at("items").as_array().size() == 2);
  CHECK_THAT(refusal(joined(pod, "{apiVersion: v1, kind: Secret}"), "protobuf"),
             mentions("a list of one kind"));
}

TEST_CASE("convert keeps a list's metadata", "[command]") {
  const std::string page =
      "apiVersion: v1\nitems: []\nkind: PodList\nmetadata:\n  continue: next\n  resourceVersion: "
      "\"7\"\n";
  CHECK(converted(converted(page, "protobuf"), "yaml") == page);
}

TEST_CASE("convert loses no unknown JSON field unless told to", "[command]") {
  const auto newer = std::string{pod} + "  warpDrive: true\n";
  CHECK(converted(converted(newer, "json"), "yaml") == newer);
  CHECK_THAT(refusal(newer, "protobuf"), mentions("spec.warpDrive") && mentions("--drop-unknown"));

  const auto dropped = run({"convert", "-", "--to", "protobuf", "--drop-unknown"}, newer);
  CHECK(dropped.exit_code == 0);
  CHECK(dropped.out == converted(pod, "protobuf"));
  CHECK_THAT(dropped.err, mentions("spec.warpDrive"));
}

TEST_CASE("convert loses no unknown protobuf field unless told to", "[command]") {
  std::string raw{detail::open_envelope(converted(pod, "protobuf")).raw};
  detail::append_protobuf_field(raw, 99, "new");
  const auto newer = detail::seal_envelope({.api_version = "v1", .kind = "Pod", .raw = raw});
  CHECK(converted(newer, "protobuf") == newer);
  CHECK_THAT(refusal(newer, "yaml"), mentions("#99"));
  CHECK(run({"convert", "-", "--to", "yaml", "--drop-unknown"}, newer).out == pod);
}

TEST_CASE("convert writes nothing when any of the input is bad", "[command]") {
  CHECK_THAT(refusal("{apiVersion: v1, kind: configmap}", "json"), mentions("as ConfigMap"));
  CHECK_THAT(refusal("", "json"), mentions("no objects"));
  CHECK_THAT(refusal(joined(pod, "a: ["), "yaml"), mentions("line 18"));
  CHECK_THAT(refusal(std::string{pod} + widget, "yaml"), mentions("line 17 is repeated"));
  CHECK_THAT(refusal("{apiVersion: v1, kind: Secret, data: {key: hunter2!}}", "json"),
             mentions("data.key") && !mentions("hunter"));
  const auto protobuf = converted(pod, "protobuf");
  CHECK_THAT(refusal(protobuf.substr(0, protobuf.size() / 2), "json"), mentions("cut short"));
  CHECK_THAT(refusal(protobuf + protobuf, "json"), mentions("followed by something else"));
}

TEST_CASE("convert tells a file's encoding from its content", "[command]") {
  test::TemporaryDirectory folder;
  const auto path = folder.write("my pod.json", converted(pod, "protobuf"));
  CHECK(run({"convert", path, "--to=yaml"}).out == pod);
  const auto absent = run({"convert", folder / "absent", "--to=yaml"});
  CHECK(absent.exit_code == 1);
  CHECK_THAT(absent.err, mentions("absent") && mentions("No such file"));
}

TEST_CASE("wrong usage is told from a failure", "[command]") {
  CHECK(run({}).exit_code == 2);
  CHECK(run({"transmute"}).exit_code == 2);
  CHECK(run({"convert", "-"}).exit_code == 2);
  const auto xml = run({"convert", "-", "--to", "xml"});
  CHECK(xml.exit_code == 2);
  CHECK_THAT(xml.err, mentions("protobuf"));
  const auto help = run({"--help"});
  CHECK(help.exit_code == 0);
  CHECK_THAT(help.out, mentions("convert"));
}

}  // namespace
}  // namespace kubeloop::convert_test
