#pragma once

#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/manager/manifests.hpp>
#include <kubeloop/manager/run_operator.hpp>
#include <variant>

#include "chart/chart_source.hpp"

namespace kubeloop::detail {

/// A flag that the operator's author has added.
struct OwnFlag {
  chart::ChartFlag value{};
  /// How the container gets it, if it was given and is fixed.
  std::vector<std::string> arguments{};
  /// Each sets the flag's variable to another value.
  std::vector<std::function<void()>> trials{};
};

/// What an operator's command line asks for.
struct Invocation {
  enum class Action : std::uint8_t {
    run,
    print_monitoring,
    print_crds,
    print_manifests,
    print_webhooks,
    write_chart,
    print_member_roles
  };

  Action action = Action::run;
  /// The dashboard or the alert rules, as they are to be printed.
  std::string monitoring{};
  ConfigOptions config{};
  ManagerOptions manager{};
  InstallOptions install{};
  WebhookEndpoint webhook_endpoint{};
  /// It has yet to be told of `own_flags`.
  chart::ChartSource chart{};
  std::vector<OwnFlag> own_flags{};
  std::string chart_folder{};
};

/// Gives an exit code instead where it has printed the help or a mistake.
std::variant<Invocation, int> parse_command_line(int argc, const char* const* argv,
                                                 OperatorOptions options);

}  // namespace kubeloop::detail
