#pragma once

#include <kubeloop/object/dynamic_object.hpp>

#include "support/control_plane.hpp"

namespace kubeloop::test {

/// A sample operator that is installed from its own manifests, in the namespace NAME-system. The
/// control plane has no nodes, so this plays the kubelet.
class InstalledSample {
 public:
  /// `flags` go to `NAME manifests`. Throws if the server refuses any object, or warns of one.
  InstalledSample(const ControlPlane& plane, std::string name, std::vector<std::string> flags = {});

  /// The Pod that the Deployment would make.
  [[nodiscard]] DynamicObject pod() const;
  /// Has the server admit a Pod, without storing it.
  [[nodiscard]] ProcessResult admit(const DynamicObject& pod) const;

  /// Runs the program with that Pod's arguments and `more`, and a token of its ServiceAccount as
  /// the only credential. Probes get a free port on loopback. Throws if the Pod is not admitted.
  Process& start(const std::vector<std::string>& more = {});
  /// Whether "livenessProbe" or "readinessProbe" succeeds now.
  [[nodiscard]] bool passes(const std::string& probe) const;
  [[nodiscard]] std::string lease_holder() const;
  [[nodiscard]] Process& process() const { return *process_; }

 private:
  [[nodiscard]] std::filesystem::path write_kubeconfig(const std::string& account);

  const ControlPlane& plane_;
  std::string name_;
  std::string namespace_ = name_ + "-system";
  TemporaryDirectory files_;
  std::unique_ptr<Process> process_;
};

}  // namespace kubeloop::test
