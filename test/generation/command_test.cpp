#include <algorithm>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/crd.hpp>
#include <kubeloop/object/fields.hpp>

#include "support/catch.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace kubeloop::generate_command_test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view box = R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: example.com
  scope: Cluster
  names: {kind: Box, plural: boxes}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        type: object
        properties:
          size:
            description: How much fits.
            type: integer
)";

std::string changed(std::string_view from, std::string_view to) {
  std::string text(box);
  return text.replace(text.find(from), from.size(), to);
}

std::string with_carriage_returns(std::string text) {
  std::ranges::replace(text, '\n', '\r');
  return text;
}

struct Workspace {
  test::TemporaryDirectory folder;

  test::ProcessResult generate(std::string_view text) {
    folder.write("in.yaml", text);
    return test::run_process(
        {test::program_path("kubeloop"), "generate", "in.yaml", "--out", "out"},
        {.directory = folder.path()});
  }
  [[nodiscard]] std::string output(const std::string& extension) const {
    return test::read_file(folder / ("out/example_com_v1." + extension));
  }
};

TEST_CASE("the output does not depend on how the input was saved", "[generation]") {
  Workspace clean;
  CHECK(clean.generate(box).out == "out/example_com_v1.cpp\nout/example_com_v1.hpp\n");
  CHECK_THAT(clean.output("hpp"),
             mentions("  /// How much fits.\n  std::optional<std::int64_t> size{};\n"));
  const std::string json = write_json(parse_yaml(box));
  for (const std::string& text :
       {json, write_yaml(parse_yaml(box)), R"({"kind":"List","items":[)" + json + "]}",
        "\xEF\xBB\xBF" + std::string(box) + "---\napiVersion: v1\nkind: Namespace\n---\n" + json}) {
    Workspace other;
    REQUIRE(other.generate(text).err.empty());
    CHECK(other.output("hpp") == clean.output("hpp"));
    CHECK(other.output("cpp") == clean.output("cpp"));
  }
}

TEST_CASE("bad input gets its file, line and cause, and no output", "[generation]") {
  const std::vector<std::array<std::string, 3>> cases{
      {changed("integer", "int"), "in.yaml:15: ", R"(properties.size.type: "int" is none of)"},
      {changed("type: object", "type: Object\n        x-kubernetes-preserve-unknown-fields: true"),
       "in.yaml:10: ", "needs type: object"},
      {changed("integer", "array"), "in.yaml:13: ", "an array needs items"},
      {changed("type: integer", "$ref: '#/a'"), "in.yaml:15: ", "cannot have references"},
      {changed("description: How much fits.", "default: '3'"), "in.yaml:14: ", "is no integer"},
      {changed("properties", "propertes"), "in.yaml:12: ", "is no keyword"},
      {changed("Cluster", "cluster"), "in.yaml:5: ", "expected Namespaced or Cluster"},
      {changed("example.com", "../up"), "in.yaml:4: ", R"(spec.group: "../up" must)"},
      {changed(", plural: boxes", ""), "in.yaml:6: ", R"("plural" is missing)"},
      {changed("io/v1", "io/v1beta1"), "in.yaml:1: ", "expected apiextensions.k8s.io/v1"},
      {changed("boxes}", "boxes"), "in.yaml: ", "invalid YAML at line"},
      {std::string(box) + "---\n" + changed("integer", "string"), "in.yaml:26: ", "already given"},
      {with_carriage_returns(changed("integer", "int")), "in.yaml:15: ", "is none of"},
      {"%a\rb\n\"3\",", "in.yaml:2: ", "expected"},
      {"swagger: '2.0'", "in.yaml:1: ", "OpenAPI v2"},
      {"", "in.yaml: ", "no CustomResourceDefinition"},
  };
  for (const auto& [text, place, cause] : cases) {
    Workspace workspace;
    const auto result = workspace.generate(text);
    CHECK(result.exit_code == 1);
    CHECK_THAT(result.err, mentions(place) && mentions(cause));
    CHECK_FALSE(fs::exists(workspace.folder / "out"));
  }
}

TEST_CASE("only generated files are replaced", "[generation]") {
  Workspace workspace;
  workspace.folder.write("out/example_com_v1.hpp", "// Mine.\n");
  CHECK_THAT(workspace.generate(box).err, mentions("was not generated"));
  CHECK(workspace.output("hpp") == "// Mine.\n");
  fs::remove(workspace.folder / "out/example_com_v1.hpp");
  CHECK(fs::is_empty(workspace.folder / "out"));

  REQUIRE(workspace.generate(box).exit_code == 0);
  REQUIRE(workspace.generate(changed("size", "volume")).exit_code == 0);
  CHECK_THAT(workspace.output("hpp"), mentions("volume{}"));
}

struct Runner {
  ObjectMeta metadata{};
  api::core::v1::PodTemplateSpec spec{};
};
KUBELOOP_RESOURCE(Runner, "example.com", "v1", "runners")

TEST_CASE("the schema of a pod template becomes the built-in type", "[generation]") {
  Workspace workspace;
  REQUIRE(workspace.generate(to_yaml(crd_for<Runner>())).err.empty());
  CHECK_THAT(workspace.output("hpp"), mentions("kubeloop::api::core::v1::PodTemplateSpec spec{};"));
}

struct Misnamed {
  ObjectMeta metadata{};
};
KUBELOOP_RESOURCE(Misnamed, "example.com", "v1", "misnameds", .column("Size", ".spec.size"))

enum class Shade : std::uint8_t { dark_blue, unlisted };
KUBELOOP_ENUM(Shade, dark_blue)

struct Paint {
  Shade shade{};
};
KUBELOOP_FIELDS(Paint, shade)

struct Palette {
  ObjectMeta metadata{};
  std::vector<Paint> paints{};
};
KUBELOOP_FIELDS(Palette, metadata, (paints, .merge_keys("name")))
KUBELOOP_RESOURCE(Palette, "example.com", "v1", "palettes")

TEST_CASE("an option that names a missing field is refused", "[generation]") {
  CHECK_THROWS_WITH(crd_for<Misnamed>(), mentions(R"(".spec.size" leads to no field)"));
  CHECK_THROWS_WITH(crd_for<Palette>(), mentions(R"(no field "name" to merge by)"));
}

TEST_CASE("an enum travels by its listed names alone", "[generation]") {
  CHECK(to_yaml(Paint{}) == "shade: DarkBlue\n");
  CHECK_THROWS_WITH(from_yaml<Paint>("shade: Red"), mentions("shade: expected one of DarkBlue"));
  CHECK_THROWS_AS(to_json(Paint{.shade = Shade::unlisted}), InvalidArgument);
}

TEST_CASE("options that cannot fit do not compile, and say why", "[generation]") {
  test::TemporaryDirectory folder;
  const auto file = folder.write("misfits.cpp", R"(
    #include <kubeloop/object/crd.hpp>
    #include <kubeloop/object/fields.hpp>
    struct Spec { std::string a; std::int32_t b; std::int64_t c; std::vector<std::string> d; bool e; };
    KUBELOOP_FIELDS(Spec, (a, .minimum(1)), (b, .pattern("x")), (c, .maximum(0.5)),
                    (d, .merge_keys("x")), (e, .max_items(1)))
    struct One { kubeloop::ObjectMeta metadata; };
    struct Two { kubeloop::ObjectMeta metadata; };
    KUBELOOP_RESOURCE(One, "example.com", "v1", "ones")
    KUBELOOP_RESOURCE(Two, "example.com", "v2", "ones")
    auto crd = kubeloop::crd_for<One, Two>();)");
  const auto result = test::run_process(
      {test::source_path("test/generation/compile.py"), test::program_path("round-trip"), file});
  CHECK(result.exit_code != 0);
  for (const char* message :
       {"A string has min_length()", "pattern() is for a std::string", "must be an integer",
        "merge_keys() is for a std::vector of structs", "max_items() are for a std::vector",
        "must have the same group, kind", "mark exactly one version"}) {
    CHECK_THAT(result.err, mentions(message));
  }
}

}  // namespace
}  // namespace kubeloop::generate_command_test
