// Prints every change to any resource, from a dynamic informer.
#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <kubeloop/cache/informer.hpp>
#include <kubeloop/client/client.hpp>
#include <kubeloop/client/rest_mapper.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/loop/task_group.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace kwatch {
namespace {

namespace asio = boost::asio;
using namespace kubeloop;

struct Arguments {
  std::string resource{};
  bool all_namespaces = false;
  ConfigOptions config{};
};

void print(std::string_view verb, const Change<DynamicObject>& change) {
  std::cout << verb << ' ' << change.key().to_string() << ' ' << change.entry().resource_version()
            << '\n'
            << std::flush;
}

Task<> announce_sync(Informer<DynamicObject> informer) {
  co_await informer.wait_for_sync();
  std::cout << "synced\n" << std::flush;
}

Task<> watch(Arguments arguments) {
  const Client client(co_await this_loop(), load_config(arguments.config),
                      {.field_manager = "kwatch"});
  const RestMapper mapper{Discovery(client)};
  const Informer<DynamicObject> informer(
      client.dynamic(co_await mapper.resource_named(arguments.resource),
                     arguments.all_namespaces ? "" : client.default_namespace()));

  const auto adds = informer.on_add([](const auto& change) { print("add", change); });
  const auto updates = informer.on_update([](const auto& change) { print("update", change); });
  const auto deletes = informer.on_delete([](const auto& change) { print("delete", change); });
  co_await run_all(informer.run(), announce_sync(informer));
}

Task<> watch_until_signal(Arguments arguments) {
  asio::signal_set signals(co_await asio::this_coro::executor, SIGINT, SIGTERM);
  co_await with_task_group([&](TaskGroup& group) -> Task<> {
    group.spawn(watch(arguments));
    co_await signals.async_wait(asio::use_awaitable);
    group.cancel();
  });
}

int run_command_line(int argc, char** argv) {
  Arguments arguments;
  std::string kubeconfig;
  CLI::App app{"Prints a line for each change to a resource's objects.", "kwatch"};
  app.add_option("RESOURCE", arguments.resource, "Such as pods, deploy or jobs.v1.batch")
      ->required();
  auto* one = app.add_option("-n,--namespace", arguments.config.namespace_,
                             "Instead of the context's namespace");
  app.add_flag("-A,--all-namespaces", arguments.all_namespaces, "Watch all namespaces")
      ->excludes(one);
  app.add_option("--kubeconfig", kubeconfig, "Instead of KUBECONFIG or ~/.kube/config");
  app.add_option("--context", arguments.config.context, "Instead of the current context");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  arguments.config.kubeconfig = kubeconfig;

  asio::io_context io;
  asio::co_spawn(io, watch_until_signal(std::move(arguments)), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
  io.run();
  return 0;
}

}  // namespace
}  // namespace kwatch

int main(int argc, char** argv) {
  try {
    return kwatch::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "kwatch: " << error.what() << '\n';
    return 1;
  }
}
