// Two replicas of the cron sample keep their own certificates, and a real API server calls them.
#include <fmt/core.h>

#include <array>
#include <kubeloop/client/client.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/manifest.hpp>
#include <regex>
#include <set>

#include "e2e/installed_sample.hpp"
#include "http/tcp.hpp"
#include "support/catch.hpp"
#include "support/paths.hpp"
#include "support/socket_loop.hpp"

namespace kubeloop::test::own_certificate_test {
namespace {

using namespace std::chrono_literals;
using detail::ByteStream;

/// Plays the Service: each connection goes to the next replica.
class Balancer {
 public:
  explicit Balancer(const Loop& loop) : listener_(loop, {.host = "127.0.0.1"}) {}

  [[nodiscard]] std::uint16_t port() const { return listener_.endpoint().port; }
  void add(std::uint16_t replica) { replicas_.push_back(replica); }
  [[nodiscard]] std::size_t connections() const { return connections_; }

  Task<> run() {
    return with_task_group([this](TaskGroup& group) -> Task<> {
      while (true) group.spawn(serve(co_await listener_.accept()));
    });
  }

  /// Has the API server close its connections, so that its next call needs a handshake. If they
  /// were closed from here, that call could be sent on one of them.
  Task<> end_connections() {
    constexpr std::string_view tls_alert("\x15\x03\x03\x00\x02\x01\x00", 7);
    for (ByteStream* caller : callers_) caller->write_some(tls_alert);
    while (!callers_.empty()) co_await sleep_for(1ms);
  }

 private:
  static Task<> relay(ByteStream& from, ByteStream& to, TaskGroup& group) {
    std::string space(std::size_t{16} << 10U, '\0');
    while (const std::size_t size = co_await from.read(space)) {
      co_await to.write(std::string_view(space).substr(0, size));
    }
    group.cancel();
  }

  Task<> serve(std::unique_ptr<ByteStream> caller) {
    const detail::Endpoint place{.host = "127.0.0.1",
                                 .port = replicas_.at(connections_++ % replicas_.size())};
    const auto replica = co_await detail::connect_tcp(place);
    callers_.insert(caller.get());
    try {
      co_await with_task_group([&](TaskGroup& group) {
        group.spawn(relay(*replica, *caller, group));
        return relay(*caller, *replica, group);
      });
      callers_.erase(caller.get());
    } catch (const TransportError&) {
      callers_.erase(caller.get());
    }
  }

  detail::TcpListener listener_;
  std::vector<std::uint16_t> replicas_;
  std::set<ByteStream*> callers_;
  std::size_t connections_ = 0;
};

/// For each certificate that the process has served with, when its CA expires.
std::vector<std::string> signers_of(const Process& process) {
  static const std::regex mark("ca_expires=(\\S+)");
  const std::string log = process.err();
  std::vector<std::string> signers;
  for (std::sregex_iterator at(log.begin(), log.end(), mark), end; at != end; ++at) {
    signers.push_back(at->str(1));
  }
  return signers;
}

TEST_CASE("no request fails while two replicas renew their certificates and their CA",
          "[webhooks][certificates]") {
  const ControlPlane plane;
  const std::vector<std::string> flags{"--webhook-own-cert", "--webhook-ca-lifetime=40s"};
  std::array samples{InstalledSample(plane, "cron", flags), InstalledSample(plane, "cron", flags)};
  SocketLoop loop;
  Balancer balancer(loop.loop());
  const auto balancing = loop.spawn(balancer.run());

  // With no nodes, only an ExternalName leads anywhere, and the port is then the caller's.
  const std::string manifests = std::regex_replace(
      run_process({program_path("cron"), "manifests", "--image=a", flags[0], flags[1]}).out,
      std::regex("port: 443"), "port: " + std::to_string(balancer.port()));
  plane.kubectl({"apply", "-f", "-"}, manifests);
  plane.kubectl({"-n", "cron-system", "patch", "service/cron-webhook", "--type=merge", "-p",
                 R"({"spec":{"type":"ExternalName","externalName":"127.0.0.1","clusterIP":null,
                     "clusterIPs":null,"ipFamilies":null,"ipFamilyPolicy":null}})"});
  for (InstalledSample& sample : samples) sample.start({"--webhook-bind-address=127.0.0.1:0"});
  for (const InstalledSample& sample : samples) {
    const std::string line = sample.process().wait_for_line("serving webhooks");
    balancer.add(static_cast<std::uint16_t>(std::stoi(line.substr(line.rfind(':') + 1))));
    REQUIRE(eventually([&] { return sample.passes("readinessProbe"); }));
  }

  // It needs all three: the defaulter and the validator know only the other version.
  const Client admin(loop.loop(), plane.admin_config(), {.max_retries = 0});
  const DynamicObject routine = parse_manifest(
      "{apiVersion: samples.example.com/v2, kind: Routine, metadata: {name: probe}, "
      "spec: {schedule: {}, image: 'a:1'}}")[0];
  std::size_t requests = 0;
  const auto request = [&]() -> std::string {
    ++requests;
    loop.run(balancer.end_connections());
    try {
      const DynamicObject made =
          loop.run(admin.dynamic({"samples.example.com", "v2", "Routine", "routines"}, "default")
                       .create(routine, {.dry_run = true}));
      return made.metadata.annotations.empty() ? "the defaulter was not called" : "";
    } catch (const ApiError& error) {
      return error.status().message;
    }
  };
  const auto stream_until_both_have_had = [&](std::size_t authorities) {
    std::string failures;
    const auto has_had = [authorities](const InstalledSample& sample) {
      const std::vector<std::string> signers = signers_of(sample.process());
      return std::set(signers.begin(), signers.end()).size() >= authorities;
    };
    CHECK(eventually([&] {
      const bool done = has_had(samples[0]) && has_had(samples[1]);
      failures += request() + request();
      return done;
    }));
    INFO(samples[0].process().report() << samples[1].process().report());
    CHECK(failures == "");
  };

  // Neither kind of apply takes anything from the Secret or the bundles.
  for (const char* way : {"--server-side=false", "--server-side=true"}) {
    const Json applied =
        parse_json(plane.kubectl({"apply", way, "-o", "json", "-f", "-"}, manifests));
    std::size_t intact = 0;
    for (const Json& object : applied.at("items").as_array()) {
      boost::system::error_code absent;
      for (const char* field : {"/data/ca.key", "/webhooks/0/clientConfig/caBundle",
                                "/spec/conversion/webhook/clientConfig/caBundle"}) {
        if (object.find_pointer(field, absent) != nullptr) ++intact;
      }
    }
    CHECK(intact == 4);
  }
  stream_until_both_have_had(2);
  const std::vector<std::string> signers = signers_of(samples[0].process());
  CHECK(signers.size() > 2);

  // The account may put this Secret back, and make or read no other.
  plane.kubectl({"-n", "cron-system", "delete", "secret/cron-webhook-own-ca"});
  stream_until_both_have_had(3);
  const auto as_operator = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.end(),
                     {"-n", "cron-system", "--as=system:serviceaccount:cron-system:cron"});
    return plane.try_kubectl(arguments, "{apiVersion: v1, kind: Secret, metadata: {name: a}}").err;
  };
  CHECK_THAT(as_operator({"create", "-f", "-"}), mentions("forbidden"));
  CHECK_THAT(as_operator({"apply", "--server-side", "-f", "-"}), mentions("forbidden"));
  CHECK_THAT(as_operator({"get", "secrets"}), mentions("forbidden"));
  CHECK(balancer.connections() >= requests);

  // As `kubectl replace` or `helm upgrade --force` would.
  const char* bundle = "jsonpath={.webhooks[0].clientConfig.caBundle}";
  const std::string configuration = "validatingwebhookconfigurations/cron.cron-system";
  CHECK(plane
            .kubectl({"patch", configuration, "--type=json", "-o", bundle, "-p",
                      R"([{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}])"})
            .empty());
  CHECK(eventually([&] { return !plane.kubectl({"get", configuration, "-o", bundle}).empty(); }));
  CHECK(eventually([&] { return request().empty(); }));
  for (const InstalledSample& sample : samples) {
    CHECK_THAT(sample.process().err(), !mentions("forbidden"));
  }
}

}  // namespace
}  // namespace kubeloop::test::own_certificate_test
