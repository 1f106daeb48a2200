// A plain Asio program that keeps every Pod of a cluster in a cache, indexed by node.
//
// It prints "synced N pods" and keeps following. SIGUSR1 makes it print the count on each node.
#include <csignal>
#include <iostream>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/cache/informer.hpp>
#include <kubeloop/client/client.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/loop/task_group.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace {

namespace asio = boost::asio;
using kubeloop::api::core::v1::Pod;
using kubeloop::api::core::v1::PodSpec;

void print_counts(const kubeloop::Lister<Pod>& pods) {
  for (const std::string& node : pods.index_values("node")) {
    std::cout << (node.empty() ? "<none>" : node) << ' ' << pods.by_index("node", node).size()
              << '\n';
  }
  std::cout << "total " << pods.size() << '\n' << std::flush;
}

asio::awaitable<void> announce_sync(kubeloop::Informer<Pod> pods) {
  co_await pods.wait_for_sync();
  std::cout << "synced " << pods.lister().size() << " pods\n" << std::flush;
}

asio::awaitable<void> count_pods() {
  const auto executor = co_await asio::this_coro::executor;
  asio::signal_set signals(executor, SIGINT, SIGTERM, SIGUSR1);

  const kubeloop::Client client(kubeloop::Loop(executor), kubeloop::load_config(),
                                {.field_manager = "pod-counter"});
  const kubeloop::Informer<Pod> pods(client.resource<Pod>());
  pods.add_index("node", kubeloop::FieldPath(&Pod::spec, &PodSpec::node_name));

  co_await kubeloop::with_task_group([&](kubeloop::TaskGroup& group) -> asio::awaitable<void> {
    group.spawn(pods.run());
    group.spawn(announce_sync(pods));
    while (co_await signals.async_wait(asio::use_awaitable) == SIGUSR1) print_counts(pods.lister());
    group.cancel();
  });
}

}  // namespace

int main(int argc, char** /*argv*/) {
  if (argc > 1) {
    std::cerr << "usage: pod-counter\nCounts the Pods of the current kubeconfig context's cluster. "
                 "Set KUBECONFIG to choose another.\n";
    return 2;
  }
  try {
    asio::io_context io;
    asio::co_spawn(io, count_pods(), [](const std::exception_ptr& error) {
      if (error) std::rethrow_exception(error);
    });
    io.run();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "pod-counter: " << error.what() << '\n';
    return 1;
  }
}
