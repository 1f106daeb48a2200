#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>

#include "api/built_in_kinds.hpp"
#include "base/quote.hpp"
#include "subcommands.hpp"

namespace kubeloop::command {
namespace {

int dispatch(int argc, char** argv) {
  CLI::App app{"Tools for Kubernetes controllers in C++.", "kubeloop"};
  app.set_version_flag("--version", "kubeloop " KUBELOOP_VERSION ", with the types of Kubernetes " +
                                        std::string{detail::built_in_release()});
  app.require_subcommand(0, 1);
  add_convert(app);
  add_fake_server(app);
  add_generate(app);
  add_image(app);
  add_new(app);

  constexpr int wrong_usage = 2;
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrong_usage;
  }
  if (!app.get_subcommands().empty()) return 0;
  std::cerr << app.help();
  return wrong_usage;
}

}  // namespace
}  // namespace kubeloop::command

int main(int argc, char** argv) {
  try {
    return kubeloop::command::dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "kubeloop: " << kubeloop::detail::printable(error.what()) << '\n';
    return 1;
  }
}
