#include <algorithm>
#include <csignal>
#include <iostream>
#include <kubeloop/object/codec.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/scope_exit.hpp>

#include "command/chart_command.hpp"
#include "command/command_line.hpp"
#include "command/termination.hpp"
#include "install/crds.hpp"
#include "install/manifest_webhooks.hpp"
#include "install/member_account.hpp"
#include "loop/children.hpp"
#include "manager/stopping.hpp"

namespace kubeloop {
namespace {

/// A plain `kubectl apply` copies each object into an annotation, and those may take 256 KiB.
bool suits_plain_apply(const DynamicObject& object) {
  constexpr std::size_t limit = 255UL * 1024;
  const std::string text = write_json(to_json(object));
  // kubectl writes each of these as a six-letter escape.
  const auto escaped = std::ranges::count_if(
      text, [](char letter) { return letter == '<' || letter == '>' || letter == '&'; });
  return text.size() + (5 * static_cast<std::size_t>(escaped)) <= limit;
}

void print_objects(const std::vector<DynamicObject>& objects, const Logger& log) {
  for (const DynamicObject& object : objects) {
    std::cout << "---\n" << to_yaml(object);
    if (suits_plain_apply(object)) continue;
    log.warning("this object is too large for a plain kubectl apply: add --server-side",
                {{"kind", object.kind}, {"name", object.metadata.name}});
  }
  if (!std::cout.flush()) throw Error("cannot write to standard output");
}

std::vector<DynamicObject> objects_asked_for(const Manager& manager,
                                             const detail::Invocation& invocation) {
  using Action = detail::Invocation::Action;
  if (invocation.action == Action::print_manifests) {
    InstallOptions install = invocation.install;
    detail::settle_webhooks(manager.detail_core(), install,
                            invocation.manager.webhooks.own_certificate);
    return manifests_for(manager, std::move(install));
  }
  if (invocation.action == Action::print_member_roles) return detail::member_account(manager);
  const detail::ManagerCore& core = manager.detail_core();
  const std::vector<std::string>& skipped = invocation.install.skip_crds;
  if (invocation.action == Action::print_crds) {
    return detail::crds_to_install(core, nullptr, skipped);
  }
  if (core.webhooks.empty()) throw InvalidArgument("this operator has no webhooks");
  const WebhookEndpoint& endpoint = invocation.webhook_endpoint;
  std::vector<DynamicObject> objects = detail::crds_to_install(core, &endpoint, skipped);
  std::ranges::move(manager.webhook_configurations(endpoint), std::back_inserter(objects));
  return objects;
}

int exit_code_of(const std::function<void()>& command, const Logger& log) {
  try {
    command();
    return 0;
  } catch (const InvalidArgument& error) {
    log.error(error.what());
    return 2;
  }
}

void run_until_signal(Manager& manager, const ClusterConfig& config) {
  detail::ManagerCore& core = manager.detail_core();
  const Duration patience =
      detail::time_to_stop(core.options) + core.options.webhooks.shutdown_delay;
  boost::asio::io_context context(1);
  const auto running = std::make_shared<detail::Children>(context.get_executor());
  detail::Termination termination(
      [&] { boost::asio::post(context, [running] { running->cancel(); }); }, patience,
      core.options.log);
  core.on_ending = [&termination] { termination.start_countdown(); };
  BOOST_SCOPE_EXIT_ALL(&core) { core.on_ending = nullptr; };
  running->spawn(manager.run(config));
  const auto work = context.get_executor();
  work.on_work_started();
  while (!running->empty()) context.run_one();
  work.on_work_finished();
  running->rethrow_failure();
}

}  // namespace

int run_operator(int argc, const char* const* argv, const std::function<void(Manager&)>& configure,
                 OperatorOptions options) {
  Logger log;
  try {
    for (auto& [name, value] : tracing_environment()) {
      options.manager.observe.tracing[name] = std::move(value);
    }
    auto parsed = detail::parse_command_line(argc, argv, std::move(options));
    if (const int* code = std::get_if<int>(&parsed)) return *code;
    const auto& invocation = std::get<detail::Invocation>(parsed);
    if (invocation.action == detail::Invocation::Action::print_monitoring) {
      if (!(std::cout << invocation.monitoring).flush()) {
        throw Error("cannot write to standard output");
      }
      return 0;
    }
    log = invocation.manager.log;
    if (invocation.action == detail::Invocation::Action::write_chart) {
      return exit_code_of([&] { detail::write_chart(invocation, configure); }, log);
    }
    Manager manager(invocation.manager);
    configure(manager);
    if (invocation.action != detail::Invocation::Action::run) {
      return exit_code_of([&] { print_objects(objects_asked_for(manager, invocation), log); }, log);
    }
    // A log collector that goes away must not end the operator.
    std::signal(SIGPIPE, SIG_IGN);
    run_until_signal(manager, load_config(invocation.config));
    log.info("stopped");
    return 0;
  } catch (const std::exception& error) {
    log.error(error.what());
    return 1;
  }
}

}  // namespace kubeloop
