#include "e2e/installed_sample.hpp"

#include <fmt/core.h>

#include <kubeloop/http/transport.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/manifest.hpp>

#include "support/paths.hpp"
#include "support/socket_loop.hpp"

namespace kubeloop::test {

InstalledSample::InstalledSample(const ControlPlane& plane, std::string name,
                                 std::vector<std::string> flags)
    : plane_(plane), name_(std::move(name)) {
  flags.insert(flags.begin(),
               {program_path(name_), "manifests", "--image=example.com/" + name_ + ":1.0"});
  const ProcessResult printed = run_process(flags);
  if (printed.exit_code != 0 || !printed.err.empty()) throw std::runtime_error(printed.err);
  plane_.kubectl({"apply", "--warnings-as-errors", "-f", "-"}, printed.out);

  for (const DynamicObject& object : parse_manifest(printed.out)) {
    if (object.kind != "CustomResourceDefinition") continue;
    plane_.kubectl(
        {"wait", "--for=condition=Established", "--timeout=2m", "crd/" + object.metadata.name});
  }
}

DynamicObject InstalledSample::pod() const {
  auto made = from_json<DynamicObject>(
      parse_json(plane_.kubectl({"-n", namespace_, "get", "deployment", name_, "-o", "json"}))
          .at_pointer("/spec/template"));
  made.api_version = "v1";
  made.kind = "Pod";
  made.metadata.name = name_;
  return made;
}

ProcessResult InstalledSample::admit(const DynamicObject& pod) const {
  return plane_.try_kubectl({"-n", namespace_, "create", "--dry-run=server", "-f", "-"},
                            to_yaml(pod));
}

std::filesystem::path InstalledSample::write_kubeconfig(const std::string& account) {
  const std::string token = plane_.kubectl({"-n", namespace_, "create", "token", account});
  return files_.write(
      "kubeconfig",
      fmt::format("current-context: pod\n"
                  "contexts: [{{name: pod, context: {{cluster: own, user: own, "
                  "namespace: {}}}}}]\n"
                  "clusters: [{{name: own, cluster: {{server: '{}', "
                  "certificate-authority: {}}}}}]\n"
                  "users: [{{name: own, user: {{token: {}}}}}]\n",
                  namespace_, plane_.server(), write_json(Json(plane_.ca_file().string())),
                  token.substr(0, token.find('\n'))));
}

Process& InstalledSample::start(const std::vector<std::string>& more) {
  const DynamicObject wanted = pod();
  if (const ProcessResult admitted = admit(wanted); admitted.exit_code != 0) {
    throw std::runtime_error(admitted.err);
  }
  const Json& spec = wanted.content.at("spec");
  auto command = from_json<std::vector<std::string>>(spec.at_pointer("/containers/0/args"));
  command.insert(command.begin(), program_path(name_));
  command.emplace_back("--health-probe-bind-address=127.0.0.1:0");
  command.insert(command.end(), more.begin(), more.end());
  const auto kubeconfig = write_kubeconfig(from_json<std::string>(spec.at("serviceAccountName")));
  process_ = std::make_unique<Process>(
      command, ProcessOptions{.environment = {{"KUBECONFIG", kubeconfig.string()}}});
  return *process_;
}

bool InstalledSample::passes(const std::string& probe) const {
  const std::string line = process_->wait_for_line("serving health probes");
  const std::size_t url = line.find("http://");
  SocketLoop loop;
  const auto transport = make_transport(
      loop.loop(), {.server = line.substr(url, line.find_first_of("\" \n", url) - url)});
  const auto path = from_json<std::string>(
      pod().content.at("spec").at_pointer("/containers/0/" + probe + "/httpGet/path"));
  return loop.run(transport->round_trip({.target = path})).status == 200;
}

std::string InstalledSample::lease_holder() const {
  return plane_
      .try_kubectl(
          {"-n", namespace_, "get", "lease", name_, "-o", "jsonpath={.spec.holderIdentity}"})
      .out;
}

}  // namespace kubeloop::test
