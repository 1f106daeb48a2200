// Written against 0.2, and NEVER EDITED to follow the API. If it stops compiling or passing, so do
// users' programs: change the library. What a later release adds goes in a new file.
#include <kubeloop/manager/manifests.hpp>
#include <kubeloop/manager/run_operator.hpp>
#include <kubeloop/object/yaml.hpp>
#include <string>

#include "compatibility/printed_by.hpp"
#include "compatibility/shop.hpp"
#include "support/catch.hpp"
#include "support/temporary_directory.hpp"

namespace compatibility::charts {

using namespace kubeloop;

void install_shop(Manager& manager) { manager.installs<Shop>(); }

TEST_CASE("released: the names of a chart's values, which users' files hold", "[compatibility]") {
  const test::TemporaryDirectory folder;
  const std::string out = "--out=" + folder.path().string();
  printed_by(install_shop, {"chart", out.c_str(), "--image=shop:1", "--chart-version=2.0.0"},
             {.version = "1.0.0"});
  const Json about = parse_yaml(test::read_file(folder / "Chart.yaml"));
  CHECK((about.at("version") == "2.0.0" && about.at("appVersion") == "1.0.0"));
  const Json values = parse_yaml(test::read_file(folder / "values.yaml"));
  for (const char* path : {"/image/repository",  "/image/tag",
                           "/image/pullPolicy",  "/replicas",
                           "/watchNamespaces",   "/shards/enabled",
                           "/metrics/enabled",   "/metrics/port",
                           "/metrics/secure",    "/crds/install",
                           "/rbac/aggregate",    "/flags/log-level",
                           "/resources",         "/imagePullSecrets",
                           "/nodeSelector",      "/tolerations",
                           "/affinity",          "/topologySpreadConstraints",
                           "/priorityClassName", "/podLabels",
                           "/podAnnotations",    "/env",
                           "/envFrom",           "/volumes",
                           "/volumeMounts",      "/serviceAccount/annotations"}) {
    CAPTURE(path);
    CHECK_NOTHROW(values.at_pointer(path));
  }
}

TEST_CASE("released: the names of the roles that users are bound to", "[compatibility]") {
  Manager manager({.name = "shop"});
  install_shop(manager);
  std::string names;
  for (const DynamicObject& object :
       manifests_for(manager, {.image = "shop:1", .aggregate_roles = true})) {
    names += object.metadata.name + '\n';
  }
  CHECK_THAT(names, mentions("shop:shop-system:viewer\n") && mentions("shop:shop-system:editor\n"));
}

}  // namespace compatibility::charts
