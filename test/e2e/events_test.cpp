#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/events/event_recorder.hpp>

#include "support/catch.hpp"
#include "support/control_plane.hpp"
#include "support/recorded_log.hpp"
#include "support/socket_loop.hpp"

namespace kubeloop::events_test {
namespace {

TEST_CASE("kubectl shows recorded Events, with repeats counted", "[events]") {
  test::ControlPlane& plane = test::shared_control_plane();
  const std::string space = plane.fresh_namespace();
  test::SocketLoop sockets;
  const test::RecordedLog log;
  const Client client(sockets.loop(), parse_kubeconfig(test::read_file(plane.kubeconfig())),
                      {.log = log.logger()});
  const auto map = sockets.run(
      client.resource<api::core::v1::ConfigMap>(space).create({.metadata = {.name = "site"}}));
  EventRecorder recorder(client, {.component = "site-controller"});
  const auto shown = [&] {
    sockets.run(recorder.flush());
    return plane.kubectl({"get", "events", "-n", space, "-o",
                          "jsonpath={range .items[*]}{.type} {.reason} {.count};{end}"});
  };

  for (int round = 0; round < 3; ++round) recorder.record(map, EventType::normal, "Synced", "fine");
  recorder.record(map, EventType::warning, "Failed", "not UTF-8: \xff" + std::string(5000, 'x'));
  recorder.record({.api_version = "rbac.authorization.k8s.io/v1",
                   .kind = "ClusterRole",
                   .name = "system:" + space},
                  EventType::normal, "Seen", "an odd name");

  CHECK(shown() == "Normal Synced 3;Warning Failed 1;");
  const std::string description = plane.kubectl({"describe", "configmap", "site", "-n", space});
  CHECK_THAT(description, mentions("(x3 over "));
  CHECK_THAT(description, mentions("site-controller"));
  CHECK_THAT(plane.kubectl({"get", "events", "-n", "default"}), mentions("system:" + space));

  plane.kubectl({"delete", "events", "--all", "-n", space});
  recorder.record(map, EventType::normal, "Synced", "fine");
  CHECK(shown() == "Normal Synced 4;");
  CHECK(log.text(LogLevel::warning) == "");
}

}  // namespace
}  // namespace kubeloop::events_test
