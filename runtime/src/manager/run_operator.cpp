#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <kubeloop/object/codec.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include "loop/children.hpp"
#include "manager/command_line.hpp"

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

int print_manifests(const Manager& manager, const InstallOptions& install, const Logger& log) {
  try {
    print_objects(manifests_for(manager, install), log);
    return 0;
  } catch (const InvalidArgument& error) {
    log.error(error.what());
    return 2;
  }
}

// The second signal is handled outside the loop, so it works even if a reconciler blocks that.
void run_until_signal(Manager& manager, const ClusterConfig& config) {
  boost::asio::io_context context(1);
  const auto running = std::make_shared<detail::Children>(context.get_executor());
  boost::asio::signal_set signals(context, SIGTERM, SIGINT);
  signals.async_wait([&](const boost::system::error_code& error, int /*number*/) {
    if (error) return;
    signals.clear();
    for (const int number : {SIGTERM, SIGINT}) std::signal(number, [](int) { std::_Exit(1); });
    running->cancel();
  });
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
    auto parsed = detail::parse_command_line(argc, argv, std::move(options));
    if (const int* code = std::get_if<int>(&parsed)) return *code;
    const auto& invocation = std::get<detail::Invocation>(parsed);
    log = invocation.manager.log;
    Manager manager(invocation.manager);
    configure(manager);
    if (invocation.action == detail::Invocation::Action::print_crds) {
      print_objects(manager.crds(), log);
      return 0;
    }
    if (invocation.action == detail::Invocation::Action::print_manifests) {
      return print_manifests(manager, invocation.install, log);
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
