// The codecs against what Go wrote: objects with every field filled, in all three encodings.
#include <cstdlib>
#include <iostream>
#include <kubeloop/api/admissionregistration/v1.hpp>
#include <kubeloop/api/apps/v1.hpp>
#include <kubeloop/api/autoscaling/v1.hpp>
#include <kubeloop/api/autoscaling/v2.hpp>
#include <kubeloop/api/batch/v1.hpp>
#include <kubeloop/api/coordination/v1.hpp>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/api/events/v1.hpp>
#include <kubeloop/api/policy/v1.hpp>
#include <kubeloop/api/rbac/v1.hpp>
#include <kubeloop/object/codec.hpp>
#include <set>

#include "api/built_in_kinds.hpp"
#include "object/json_diff.hpp"
#include "object/json_text_decoder.hpp"
#include "object/kept_fields.hpp"
#include "support/catch.hpp"
#include "support/catch_runner.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace kubeloop::fixtures_test {
namespace {

namespace fs = std::filesystem;

fs::path fixtures_folder() {
  const char* folder = std::getenv("KUBELOOP_API_FIXTURES");
  return folder == nullptr ? "" : folder;
}

/// The paths of a release's objects, without their extensions.
std::set<std::string> fixtures_of(std::string_view release) {
  std::set<std::string> stems;
  for (const auto& file : fs::directory_iterator{fixtures_folder() / release}) {
    if (file.path().extension() == ".pb") stems.insert(fs::path{file.path()}.replace_extension());
  }
  REQUIRE_FALSE(stems.empty());
  return stems;
}

template <class T>
bool equal_as(const void* left, const void* right) {
  return *static_cast<const T*>(left) == *static_cast<const T*>(right);
}

using Equalities = std::map<const detail::TypeTable*, bool (*)(const void*, const void*)>;

template <class... Kinds>
Equalities equalities_of() {
  return {{detail::table_of<Kinds>(), &equal_as<Kinds>}...};
}

/// Each kind's own `==`, which knows nothing of the tables under test.
Equalities struct_equalities() {
  using namespace api;
  using namespace api::admissionregistration::v1;
  using namespace api::core::v1;
  return equalities_of<
      MutatingWebhookConfiguration, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
      ValidatingWebhookConfiguration, apps::v1::ControllerRevision, apps::v1::DaemonSet,
      apps::v1::Deployment, apps::v1::ReplicaSet, apps::v1::StatefulSet,
      autoscaling::v1::HorizontalPodAutoscaler, autoscaling::v1::Scale,
      autoscaling::v2::HorizontalPodAutoscaler, batch::v1::CronJob, batch::v1::Job,
      coordination::v1::Lease, Binding, ConfigMap, Endpoints, Event, LimitRange, Namespace, Node,
      PersistentVolume, PersistentVolumeClaim, Pod, PodTemplate, ReplicationController,
      ResourceQuota, Secret, Service, ServiceAccount, events::v1::Event, policy::v1::Eviction,
      policy::v1::PodDisruptionBudget, rbac::v1::ClusterRole, rbac::v1::ClusterRoleBinding,
      rbac::v1::Role, rbac::v1::RoleBinding>();
}

std::string converted(const std::string& path, const std::string& to) {
  static const std::string program = test::program_path("kubeloop");
  const auto result = test::run_process({program, "convert", path, "--to", to});
  CAPTURE(result.err);
  CHECK(result.exit_code == 0);
  return result.out;
}

void check_converts_to_text(const std::string& stem, const std::string& extension) {
  CAPTURE(extension);
  const Json expected = parse_json(test::read_file(stem + ".json"));
  const std::vector<std::string> none;
  CHECK(detail::changed_paths(expected, parse_json(converted(stem + extension, "json"))) == none);
  CHECK(detail::changed_paths(expected, parse_yaml(converted(stem + extension, "yaml"))) == none);
}

void check_converts_to_protobuf(const std::string& stem, const std::string& extension) {
  CAPTURE(extension);
  const bool same_bytes = converted(stem + extension, "protobuf") == test::read_file(stem + ".pb");
  CHECK(same_bytes);
}

/// Those of the three that the fixture has. JSON and protobuf are always among them.
std::vector<std::string> extensions_of(const std::string& stem) {
  if (fs::exists(stem + ".yaml")) return {".json", ".yaml", ".pb"};
  return {".json", ".pb"};
}

TEST_CASE("a fixture has no unknown field, and each of its files gives back all the others",
          "[fixtures]") {
  for (const auto& stem : fixtures_of(GENERATE("v1.34", "v1.36"))) {
    const Json json = parse_json(test::read_file(stem + ".json"));
    const auto* table =
        detail::find_built_in_kind(json.at("apiVersion").as_string(), json.at("kind").as_string());
    CAPTURE(stem);
    REQUIRE(table != nullptr);
    for (const std::string& extension : extensions_of(stem)) {
      CAPTURE(extension);
      const std::string bytes = test::read_file(stem + extension);
      const auto object = table->make();
      if (extension == ".pb") {
        detail::decode_protobuf(*table, bytes, object.get());
      } else {
        detail::decode_json(*table, extension == ".json" ? json : parse_yaml(bytes), object.get());
      }
      const std::vector<std::string> none;
      const auto unknown = detail::find_unknown_fields(*table, object.get());
      CHECK(unknown.json == none);
      CHECK(unknown.protobuf == none);
      const Json written = detail::encode_json(*table, object.get());
      CHECK(detail::changed_paths(json, written) == none);
      CHECK(detail::changed_paths(json, parse_yaml(write_yaml(written))) == none);
      const bool same_bytes =
          detail::encode_protobuf(*table, object.get()) == test::read_file(stem + ".pb");
      CHECK(same_bytes);
    }
  }
}

TEST_CASE("a fixture gives equal structs from JSON, YAML and protobuf", "[fixtures]") {
  const auto equalities = struct_equalities();
  for (const auto& stem : fixtures_of("v1.34")) {
    CAPTURE(stem);
    const Json json = parse_json(test::read_file(stem + ".json"));
    const auto* table =
        detail::find_built_in_kind(json.at("apiVersion").as_string(), json.at("kind").as_string());
    REQUIRE(equalities.contains(table));
    const auto equal = equalities.at(table);

    const auto read_as_json = table->make();
    const auto read_as_yaml = table->make();
    const auto read_as_protobuf = table->make();
    detail::decode_json(*table, json, read_as_json.get());
    detail::decode_json(*table, parse_yaml(test::read_file(stem + ".yaml")), read_as_yaml.get());
    detail::decode_protobuf(*table, test::read_file(stem + ".pb"), read_as_protobuf.get());
    CHECK(equal(read_as_json.get(), read_as_yaml.get()));
    CHECK(equal(read_as_json.get(), read_as_protobuf.get()));
    CHECK_FALSE(equal(read_as_json.get(), table->make().get()));
  }
}

TEST_CASE("a fixture's JSON text decodes with no document, to what its document does",
          "[fixtures]") {
  const auto equalities = struct_equalities();
  for (const auto& stem : fixtures_of(GENERATE("v1.34", "v1.36"))) {
    CAPTURE(stem);
    const std::string text = test::read_file(stem + ".json");
    const Json json = parse_json(text);
    const auto* table =
        detail::find_built_in_kind(json.at("apiVersion").as_string(), json.at("kind").as_string());
    REQUIRE(equalities.contains(table));
    const auto expected = table->make();
    detail::decode_json(*table, json, expected.get());
    for (const std::string& spelling : {text, write_json(json)}) {
      const auto direct = table->make();
      REQUIRE(detail::decode_json_text_directly(*table, spelling, direct.get()));
      CHECK(equalities.at(table)(direct.get(), expected.get()));
      CHECK(detail::encode_json(*table, direct.get()) ==
            detail::encode_json(*table, expected.get()));
    }
  }
}

TEST_CASE("each file of a fixture converts to the same protobuf and equal JSON", "[fixtures]") {
  for (const auto& stem : fixtures_of(GENERATE("v1.34", "v1.36"))) {
    CAPTURE(stem);
    for (const std::string& extension : extensions_of(stem)) {
      check_converts_to_text(stem, extension);
      check_converts_to_protobuf(stem, extension);
    }
  }
}

}  // namespace
}  // namespace kubeloop::fixtures_test

int main(int argc, char** argv) {
  std::error_code absent;
  if (!std::filesystem::is_directory(kubeloop::fixtures_test::fixtures_folder(), absent)) {
    std::cerr << "KUBELOOP_API_FIXTURES names no folder. It should hold v1.34/ and v1.36/, "
                 "with files from testdata/HEAD of those releases of kubernetes/api.\n";
    constexpr int skipped = 77;
    return skipped;
  }
  return kubeloop::test::run_catch(argc, argv);
}
