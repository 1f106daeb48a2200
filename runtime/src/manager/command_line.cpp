#include "manager/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <kubeloop/object/duration_text.hpp>

#include "manager/leadership.hpp"
#include "object/names.hpp"

namespace kubeloop {
namespace detail {

namespace {

void add_election_flags(Flags& flags, ManagerOptions& manager) {
  LeaderElectionOptions& election = manager.election;
  flags.add("--leader-elect", manager.leader_elect, "Work only while this replica holds a Lease");
  flags.add("--leader-election-id", election.name, "The Lease's name. Otherwise the operator's");
  flags.add("--leader-election-namespace", election.namespace_,
            "The Lease's namespace. Otherwise the Pod's, or the kubeconfig context's");
  flags.add("--leader-elect-lease-duration", election.lease_duration,
            "How long standbys wait after the last renewal");
  flags.add("--leader-elect-renew-deadline", election.renew_deadline,
            "How long a renewal entitles the leader to write");
  flags.add("--leader-elect-retry-period", election.retry_period, "How often the leader renews");
}

}  // namespace

class FlagParser : public CLI::App {
 public:
  using App::App;
};

std::variant<Invocation, int> parse_command_line(int argc, const char* const* argv,
                                                 OperatorOptions options) {
  Invocation invocation{.manager = std::move(options.manager)};
  ManagerOptions& manager = invocation.manager;
  const std::string program = argc > 0 ? std::filesystem::path(argv[0]).filename().string() : "";
  if (manager.name == ManagerOptions().name && !dns_subdomain_problem(program))
    manager.name = program;

  FlagParser parser(options.description, program);
  parser.fallthrough();
  parser.require_subcommand(0, 1);
  Flags flags(parser);
  std::string kubeconfig;
  flags.add("--kubeconfig", kubeconfig,
            "The kubeconfig file. Otherwise $KUBECONFIG, the Pod's own account, or ~/.kube/config");
  flags.add("--context", invocation.config.context, "The kubeconfig context");
  flags.add("--watch-namespace", manager.namespaces, "Work only in these namespaces");
  add_election_flags(flags, manager);
  std::string level = "info";
  const std::map<std::string, LogLevel> levels{{"debug", LogLevel::debug},
                                               {"info", LogLevel::info},
                                               {"warning", LogLevel::warning},
                                               {"error", LogLevel::error}};
  parser.add_option("--log-level", level, "Debug shows why each reconcile runs")
      ->check(CLI::IsMember(levels))
      ->capture_default_str();
  if (options.flags) options.flags(flags);
  parser.add_subcommand("crds", "Print the CustomResourceDefinitions")->callback([&invocation] {
    invocation.action = Invocation::Action::print_crds;
  });

  try {
    parser.parse(argc, argv);
    if (manager.leader_elect) election_of(manager);
  } catch (const InvalidArgument& error) {
    parser.exit(CLI::ValidationError(error.what()));
    return 2;
  } catch (const CLI::ParseError& error) {
    return parser.exit(error) == 0 ? 0 : 2;
  }
  manager.log = Logger(stderr_log_sink(levels.at(level)));
  invocation.config.kubeconfig = kubeconfig;
  invocation.config.log = manager.log;
  return invocation;
}

}  // namespace detail

void Flags::add(const std::string& name, std::string& value, const std::string& help) {
  parser_.add_option(name, value, help)->capture_default_str();
}

void Flags::add(const std::string& name, bool& value, const std::string& help) {
  parser_.add_flag(name, value, help);
}

void Flags::add(const std::string& name, int& value, const std::string& help) {
  parser_.add_option(name, value, help)->capture_default_str();
}

void Flags::add(const std::string& name, double& value, const std::string& help) {
  parser_.add_option(name, value, help)->capture_default_str();
}

void Flags::add(const std::string& name, Duration& value, const std::string& help) {
  const auto store = [name, &value](const std::string& text) {
    try {
      value = parse_duration(text);
    } catch (const DecodeError& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  parser_.add_option_function<std::string>(name, store, help)
      ->type_name("DURATION")
      ->default_str(format_duration(value));
}

void Flags::add(const std::string& name, std::vector<std::string>& values,
                const std::string& help) {
  parser_.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
}

}  // namespace kubeloop
