#pragma once

#include <kubeloop/manager/manager.hpp>

namespace kubeloop {

namespace detail {
class FlagParser;
}

/// An operator's own command-line flags. Each variable's value is the default, and is replaced
/// before the manager is configured.
class Flags {
 public:
  explicit Flags(detail::FlagParser& parser) : parser_(parser) {}

  /// `name` is as in "--image".
  void add(const std::string& name, std::string& value, const std::string& help);
  void add(const std::string& name, bool& value, const std::string& help);
  void add(const std::string& name, int& value, const std::string& help);
  void add(const std::string& name, double& value, const std::string& help);
  /// Written as "1m30s".
  void add(const std::string& name, Duration& value, const std::string& help);
  /// Repeated, or separated by commas.
  void add(const std::string& name, std::vector<std::string>& values, const std::string& help);

 private:
  detail::FlagParser& parser_;
};

/// What `run_operator` cannot learn from the command line.
struct OperatorOptions {
  /// For `--help`.
  std::string description{};
  /// Adds the operator's own flags. It is called before the command line is read.
  std::function<void(Flags&)> flags{};
  /// Flags override these. A name that is left alone becomes the program's, and the log is
  /// replaced.
  /// Health probes are served on :8081 unless this or a flag names another address.
  ManagerOptions manager{};
  /// The operator's own, as in "1.4.0". `--version` prints it, and its chart carries it.
  std::string version{};
};

/// The whole `main` of an operator: it reads the flags, finds the cluster, and runs the manager
/// that `configure` fills until SIGTERM or SIGINT. A second signal ends the process at once. With
/// the argument `crds` it prints its own CRDs instead, and with `manifests --image IMAGE` all that
/// installs the operator, to run with the other flags given. `chart --out DIR` writes the same as a
/// Helm chart. `webhooks --url URL` prints what makes a cluster call its webhooks there, and
/// `member-roles` what it needs in each member of its fleet. `dashboard` and `alerts` print what
/// Grafana and Prometheus need to watch it.
///
/// Gives the exit code: 0 after a clean stop, 1 after a failure, 2 for a bad command line
/// or for what cannot be printed.
int run_operator(int argc, const char* const* argv, const std::function<void(Manager&)>& configure,
                 OperatorOptions options = {});

}  // namespace kubeloop
