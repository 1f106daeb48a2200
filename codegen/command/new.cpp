#include <fmt/core.h>

#include "../scaffold/project.hpp"
#include "base/quote.hpp"
#include "subcommands.hpp"

namespace kubeloop::command {
namespace {

struct NewArguments {
  std::string folder{};
  scaffold::ApiNames api{};
  std::string build = "meson";
};

void run_new(const NewArguments& arguments) {
  if (arguments.folder.empty()) throw CLI::ValidationError("DIR", "the folder's name is empty");
  const std::filesystem::path folder = arguments.folder;
  const scaffold::Files files = scaffold::project_files(
      scaffold::project_names(arguments.api),
      arguments.build == "cmake" ? scaffold::BuildSystem::cmake : scaffold::BuildSystem::meson);
  scaffold::write_new_files(files, folder);
  for (const auto& [name, content] : files) {
    fmt::print("{}\n", detail::printable((folder / name).string()));
  }
}

}  // namespace

void add_new(CLI::App& app) {
  const auto arguments = std::make_shared<NewArguments>();
  CLI::App& command = *app.add_subcommand("new", "Start an operator project");
  command.add_option("DIR", arguments->folder, "Its folder. No file is replaced")->required();
  command.add_option("--group", arguments->api.group, "The API group, such as example.com")
      ->required();
  command.add_option("--kind", arguments->api.kind, "The custom resource, such as BackupPlan")
      ->required();
  command.add_option("--version", arguments->api.version, "The API version")->capture_default_str();
  command.add_option("--plural", arguments->api.plural, "Otherwise guessed from the kind");
  command.add_option("--build", arguments->build, "The build system")
      ->check(CLI::IsMember({"meson", "cmake"}))
      ->capture_default_str();
  command.callback([arguments] { run_new(*arguments); });
}

}  // namespace kubeloop::command
