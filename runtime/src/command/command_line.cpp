#include "command/command_line.hpp"

#include <algorithm>
#include <kubeloop/base/json_log.hpp>
#include <kubeloop/object/yaml.hpp>

#include "base/quote.hpp"
#include "base/text_file.hpp"
#include "base/version.hpp"
#include "command/container_arguments.hpp"
#include "manager/leadership.hpp"
#include "object/names.hpp"
#include "observe/bind_address.hpp"
#include "observe/monitoring.hpp"

namespace kubeloop::detail {

namespace {

void add_election_flags(Flags& flags, ManagerOptions& manager) {
  LeaderElectionOptions& election = manager.election;
  flags.add("--leader-elect", manager.leader_elect, "Work only while this replica holds a Lease");
  flags.add("--shard", manager.shard, "Share the work and the caches among the replicas");
  flags.add("--leader-election-id", election.name, "The Lease's name. Otherwise the operator's");
  flags.add("--leader-election-namespace", election.namespace_,
            "The Lease's namespace. Otherwise the Pod's, or the kubeconfig context's");
  flags.add("--leader-elect-lease-duration", election.lease_duration,
            "How long standbys wait after the last renewal");
  flags.add("--leader-elect-renew-deadline", election.renew_deadline,
            "How long a renewal entitles the leader to write");
  flags.add("--leader-elect-retry-period", election.retry_period, "How often the leader renews");
}

void add_address_flag(FlagParser& parser, const char* name, std::string& address,
                      const char* help) {
  const auto problem_with = [](const std::string& text) -> std::string {
    try {
      parse_bind_address(text);
      return {};
    } catch (const InvalidArgument& error) {
      return error.what();
    }
  };
  parser.add_option(name, address, help)->check(problem_with)->capture_default_str();
}

void add_observe_flags(FlagParser& parser, ObserveOptions& options) {
  if (options.health_address.empty()) options.health_address = ":8081";
  if (options.metrics_address.empty()) options.metrics_address = "0";
  add_address_flag(parser, "--health-probe-bind-address", options.health_address,
                   "Where to serve /healthz and /readyz; 0 is nowhere");
  add_address_flag(parser, "--metrics-bind-address", options.metrics_address,
                   "Where to serve /metrics, as in :8443; 0 is nowhere");
  Flags flags(parser);
  flags.add("--metrics-secure", options.metrics_secure,
            "Serve metrics over TLS, to authorised tokens only. Turn it off with =false");
  flags.add("--metrics-cert-path", options.metrics_certificate_folder,
            "The folder of the metrics' certificate. Otherwise one is self-signed");
  flags.add("--metrics-cert-name", options.metrics_certificate_name, "The certificate's file");
  flags.add("--metrics-cert-key", options.metrics_key_name, "The key's file");
  flags.add("--debug-endpoint", options.debug_endpoint,
            "Serve queues and recent reconciles at /debug/controllers, beside /metrics");
}

void add_webhook_flags(FlagParser& parser, WebhookServerOptions& options) {
  add_address_flag(parser, "--webhook-bind-address", options.address,
                   "Where to serve webhooks; 0 is nowhere. With a certificate, otherwise :9443");
  Flags flags(parser);
  flags.add("--webhook-own-cert", options.own_certificate,
            "Make and renew the webhooks' certificate, and have the API server trust it");
  flags.add("--webhook-ca-lifetime", options.authority_lifetime,
            "How long each CA of --webhook-own-cert lasts");
  flags.add("--webhook-cert-dir", options.certificate_folder,
            "The folder of the webhooks' certificate");
  flags.add("--webhook-cert-name", options.certificate_name, "The certificate's file");
  flags.add("--webhook-cert-key", options.key_name, "The key's file");
  flags.add("--webhook-client-ca", options.client_ca_file,
            "A file with the CA of the only callers to answer");
  flags.add("--webhook-shutdown-delay", options.shutdown_delay,
            "How long to go on serving webhooks after a stop");
}

void add_webhook_ca_flag(CLI::App& command, std::string& pem, const char* help) {
  const auto store = [&pem](const std::string& file) {
    try {
      pem = read_plain_text(file, std::size_t{1} << 20U);
      if (pem.find("-----BEGIN CERTIFICATE-----") != std::string::npos) return;
      throw Error(quote(file) + " holds no certificate in PEM");
    } catch (const Error& error) {
      throw CLI::ValidationError("--webhook-ca", error.what());
    }
  };
  command.add_option_function<std::string>("--webhook-ca", store, help)->type_name("FILE");
}

void add_skip_crd_flag(CLI::App& command, InstallOptions& install) {
  command.add_option("--skip-crd", install.skip_crds, "Leave out CRDs that others install")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void add_crds_command(FlagParser& parser, Invocation& invocation) {
  CLI::App& command =
      *parser.add_subcommand("crds", "Print the CustomResourceDefinitions of the operator's kinds");
  command.callback([&invocation] { invocation.action = Invocation::Action::print_crds; });
  add_skip_crd_flag(command, invocation.install);
}

void add_webhooks_command(FlagParser& parser, Invocation& invocation) {
  CLI::App& command = *parser.add_subcommand(
      "webhooks", "Print the CRDs and configurations with which a cluster calls webhooks at a URL");
  command.callback([&invocation] { invocation.action = Invocation::Action::print_webhooks; });
  command.add_option("--url", invocation.webhook_endpoint.url, "As in https://127.0.0.1:9443")
      ->required();
  add_webhook_ca_flag(command, invocation.webhook_endpoint.ca_pem,
                      "What signed the webhooks' certificate");
  add_skip_crd_flag(command, invocation.install);
}

void add_monitoring_commands(FlagParser& parser, Invocation& invocation) {
  parser.add_subcommand("dashboard", "Print a Grafana dashboard for its metrics")
      ->callback([&invocation] {
        invocation.action = Invocation::Action::print_monitoring;
        invocation.monitoring =
            write_pretty_json(grafana_dashboard(invocation.manager.name)) + '\n';
      });
  CLI::App& alerts = *parser.add_subcommand("alerts", "Print alert rules for Prometheus");
  const std::string help =
      "Its job label in Prometheus. Otherwise " + invocation.manager.name + "-metrics";
  const CLI::Option* job = alerts.add_option("--job", help)->type_name("TEXT");
  alerts.callback([&invocation, job] {
    const std::string name =
        job->empty() ? invocation.manager.name + "-metrics" : job->as<std::string>();
    if (name.empty()) throw CLI::ValidationError("--job", "it cannot be empty");
    invocation.action = Invocation::Action::print_monitoring;
    invocation.monitoring = write_yaml(alert_rules(name));
  });
}

void add_member_roles_command(FlagParser& parser, Invocation& invocation) {
  parser
      .add_subcommand("member-roles",
                      "Print an account with all that a member of the fleet must allow")
      ->callback([&invocation] { invocation.action = Invocation::Action::print_member_roles; });
}

/// What `manifests` and `chart` share.
void add_install_flags(CLI::App& command, InstallOptions& install) {
  add_skip_crd_flag(command, install);
  command.add_option("--replicas", install.replicas, "One works, or with --shard all do")
      ->capture_default_str();
  const auto add_quantity = [&command](const char* name, Quantity& value, const char* help) {
    const auto store = [name, &value](const std::string& text) {
      try {
        value = Quantity::parse(text);
      } catch (const DecodeError& error) {
        throw CLI::ValidationError(name, error.what());
      }
    };
    command.add_option_function<std::string>(name, store, help)
        ->type_name("QUANTITY")
        ->default_str(value.to_string());
  };
  add_quantity("--cpu", install.cpu, "The container's request");
  add_quantity("--memory", install.memory, "The container's request and limit");
  add_webhook_ca_flag(command, install.webhook_ca_pem,
                      "What signed a webhook certificate that you provide");
  command.add_flag("--aggregate-roles", install.aggregate_roles,
                   "Add the operator's kinds to Kubernetes' roles view, edit and admin");
}

void add_manifests_command(FlagParser& parser, Invocation& invocation) {
  InstallOptions& install = invocation.install;
  CLI::App& command = *parser.add_subcommand(
      "manifests", "Print all that installs the operator, to run with the other flags given");
  command.callback([&invocation] { invocation.action = Invocation::Action::print_manifests; });
  command.add_option("--image", install.image, "The operator's container image")->required();
  command.add_option("--namespace", install.namespace_,
                     "Where it runs. Otherwise " + invocation.manager.name + "-system");
  command.add_flag_function(
      "--create-namespace",
      [&install](std::int64_t count) { install.create_namespace = count > 0; },
      "Print that Namespace too, or with =false do not. Otherwise only the default one is printed");
  add_install_flags(command, install);
}

void add_chart_command(FlagParser& parser, Invocation& invocation) {
  CLI::App& command = *parser.add_subcommand(
      "chart", "Write a Helm chart of what manifests prints. The flags given are its defaults");
  command.callback([&invocation] { invocation.action = Invocation::Action::write_chart; });
  command.add_option("--out", invocation.chart_folder, "The chart's folder")
      ->type_name("DIR")
      ->required();
  command.add_option("--image", invocation.install.image,
                     "The operator's container image. Otherwise each release must name it");
  command.add_option("--chart-version", invocation.chart.chart_version,
                     "As in 1.2.3. Otherwise the operator's version, or the image's tag");
  const auto fix = [&parser](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      const auto found = std::ranges::find(
          parser.typed, name, [](const FlagParser::Typed& typed) { return typed.flag.value.name; });
      if (found == parser.typed.end()) {
        throw CLI::ValidationError("--fixed-flag",
                                   "the operator adds no flag " + quote("--" + name));
      }
      found->flag.value.fixed = true;
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--fixed-flag", fix,
          "Flags of the operator's own, with no dashes, that values may not set")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_install_flags(command, invocation.install);
}

void add_version_flag(FlagParser& parser, const std::string& name, const std::string& version) {
  if (parser.get_option_no_throw("--version") != nullptr) return;
  parser.set_version_flag(
      "--version",
      name + (version.empty() ? "" : ' ' + version) + " (kubeloop " KUBELOOP_VERSION ")",
      "Print the version and exit");
}

}  // namespace

std::variant<Invocation, int> parse_command_line(int argc, const char* const* argv,
                                                 OperatorOptions options) {
  Invocation invocation{.manager = std::move(options.manager)};
  ManagerOptions& manager = invocation.manager;
  const std::string program = argc > 0 ? std::filesystem::path(argv[0]).filename().string() : "";
  const bool named_by_file =
      manager.name == ManagerOptions().name && !dns_subdomain_problem(program);
  if (named_by_file) manager.name = program;

  FlagParser parser(options.description, program);
  parser.fallthrough();
  parser.require_subcommand(0, 1);
  Flags flags(parser);
  std::string kubeconfig;
  flags.add("--kubeconfig", kubeconfig,
            "The kubeconfig file. Otherwise $KUBECONFIG, the Pod's own account, or ~/.kube/config");
  flags.add("--context", invocation.config.context, "The kubeconfig context");
  flags.add("--operator-name", manager.name,
            "Names its Lease, its field managers and what manifests prints");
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
  std::string format = "text";
  parser.add_option("--log-format", format, "How lines are written to standard error")
      ->check(CLI::IsMember({"text", "json"}))
      ->capture_default_str();
  add_observe_flags(parser, manager.observe);
  add_webhook_flags(parser, manager.webhooks);
  // From here on, they are the operator's own.
  parser.typed.clear();
  if (options.flags) options.flags(flags);
  add_version_flag(parser, manager.name, options.version);
  invocation.chart = {
      .description = options.description, .version = options.version, .built_in = manager};
  add_crds_command(parser, invocation);
  add_manifests_command(parser, invocation);
  add_chart_command(parser, invocation);
  add_webhooks_command(parser, invocation);
  add_monitoring_commands(parser, invocation);
  add_member_roles_command(parser, invocation);

  try {
    parser.parse(argc, argv);
    if (invocation.action == Invocation::Action::print_manifests) {
      prepare_manifests(parser, invocation, named_by_file);
    } else if (invocation.action == Invocation::Action::write_chart) {
      prepare_chart(parser, invocation, named_by_file);
    }
    if (uses_leases(manager)) election_of(manager);
  } catch (const InvalidArgument& error) {
    parser.exit(CLI::ValidationError(error.what()));
    return 2;
  } catch (const CLI::ParseError& error) {
    return parser.exit(error) == 0 ? 0 : 2;
  }
  manager.log =
      Logger((format == "json" ? stderr_json_log_sink : stderr_log_sink)(levels.at(level)));
  invocation.config.kubeconfig = kubeconfig;
  invocation.config.log = manager.log;
  return invocation;
}

}  // namespace kubeloop::detail
