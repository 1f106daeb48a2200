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

void print_objects(const std::vector<DynamicObject>& objects) {
  for (const DynamicObject& object : objects) std::cout << "---\n" << to_yaml(object);
  if (!std::cout.flush()) throw Error("cannot write to standard output");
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
      print_objects(manager.crds());
      return 0;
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
