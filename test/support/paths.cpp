#include "support/paths.hpp"

#include <stdexcept>

#include <boost/json/parse.hpp>

#include "support/temporary_directory.hpp"

namespace kubeloop::test {
namespace {

boost::json::value meson_info(const std::string& file) {
  std::error_code no_proc;
  auto folder = std::filesystem::read_symlink("/proc/self/exe", no_proc);
  if (no_proc) folder = std::filesystem::current_path();
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    const auto path = folder / "meson-info" / file;
    if (std::filesystem::exists(path)) return boost::json::parse(read_file(path));
  }
  throw std::runtime_error("this test must run from the Meson build folder that it was built in");
}

}  // namespace

std::string program_path(std::string_view name) {
  const auto targets = meson_info("intro-targets.json");
  for (const auto& target : targets.as_array()) {
    if (target.at("type") != "executable" ||
        std::string_view(target.at("name").as_string()) != name)
      continue;
    std::string path(target.at("filename").at(0).as_string());
    if (!std::filesystem::exists(path)) throw std::runtime_error(path + " has not been built");
    return path;
  }
  throw std::runtime_error("the build has no program named " + std::string(name));
}

std::filesystem::path source_path(const std::filesystem::path& relative) {
  const auto info = meson_info("meson-info.json");
  return std::string(info.at("directories").at("source").as_string()) / relative;
}

}  // namespace kubeloop::test
