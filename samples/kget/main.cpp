// A small `kubectl get`, for any resource that a cluster has.
#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <kubeloop/object/duration_text.hpp>
#include <set>

#include "get.hpp"

namespace kget {
namespace {

using namespace kubeloop;

/// As in kubectl, a bare number is seconds and 0 is no limit.
Duration parse_timeout(const std::string& text) {
  const bool bare = text.find_first_not_of("0123456789") == std::string::npos;
  try {
    const Duration limit = parse_duration(bare ? text + 's' : text);
    if (limit >= Duration::zero()) return limit == Duration::zero() ? forever : limit;
  } catch (const Error&) {
    throw InvalidArgument("--request-timeout takes a duration such as 30s or 2m, or 0 for none");
  }
  throw InvalidArgument("--request-timeout cannot be negative");
}

std::filesystem::path user_cache_directory() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache == '/') {
    return cache;
  }
  const char* home = std::getenv("HOME");
  return home != nullptr && *home == '/' ? std::filesystem::path(home) / ".cache" : "";
}

void run(const ConfigOptions& where, Query query, const std::string& timeout) {
  ClientOptions options{.field_manager = "kget"};
  if (!timeout.empty()) query.watch_limit = options.timeout = parse_timeout(timeout);
  options.on_warning = [seen = std::set<std::string>()](std::string_view text) mutable {
    if (seen.emplace(text).second) std::cerr << "Warning: " << text << '\n';
  };
  const ClusterConfig config = load_config(where);

  LoopThread thread;
  const RestClient client(thread.loop(), config, options);
  const Discovery discovery(
      client, {.cache_directory = user_cache_directory(), .cache_key = config.server});
  thread.run(get(client, RestMapper(discovery), std::move(query)));
}

int run_command_line(int argc, char** argv) {
  Query query;
  ConfigOptions where;
  std::string kubeconfig;
  std::string timeout;
  CLI::App app{"Prints a cluster's objects, as `kubectl get` does.", "kget"};
  app.add_option("RESOURCE", query.resource, "Such as pods, deploy or jobs.v1.batch")->required();
  auto* name = app.add_option("NAME", query.name, "One object's name");
  app.add_option("--kubeconfig", kubeconfig, "Instead of KUBECONFIG or ~/.kube/config");
  app.add_option("--context", where.context, "Instead of the current context");
  app.add_option("-n,--namespace", where.namespace_, "Instead of the context's namespace");
  app.add_flag("-A,--all-namespaces", query.all_namespaces, "List across all namespaces");
  app.add_option("-l,--selector", query.selector, "Labels, such as app=web")->excludes(name);
  app.add_option("-o,--output", query.format, "Instead of a table")
      ->check(CLI::IsMember({"json", "yaml", "name"}));
  app.add_flag("-w,--watch", query.watch, "Then print each change");
  app.add_option("--request-timeout", timeout, "For each request (60s), and a whole watch (none)");

  // kubectl also takes -o=json, which CLI11 would read as the value "=json".
  std::vector<std::string> arguments;
  for (int index = argc - 1; index > 0; --index) {
    std::string& argument = arguments.emplace_back(argv[index]);
    if (argument.starts_with('-') && argument.find('=') == 2) argument.erase(2, 1);
  }
  try {
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (name->count() > 0 && query.name.empty()) throw InvalidArgument("NAME cannot be empty");
  where.kubeconfig = kubeconfig;
  run(where, std::move(query), timeout);
  return 0;
}

}  // namespace
}  // namespace kget

int main(int argc, char** argv) {
  try {
    return kget::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "kget: " << error.what() << '\n';
    return 1;
  }
}
