// Where things are, learnt from the build folder that holds the running test.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kubeloop::test {

/// The program that Meson builds under this name. Throws if it has not been built.
std::string program_path(std::string_view name);

/// A file of the repository, such as "tools/control-plane".
std::filesystem::path source_path(const std::filesystem::path& relative);

}  // namespace kubeloop::test
