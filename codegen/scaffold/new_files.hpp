#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace kubeloop::scaffold {

/// Contents by relative path.
using Files = std::map<std::string, std::string>;

/// Writes all the files, and the folders above them. If one exists or cannot be written, it throws
/// Error and leaves everything as it was.
void write_new_files(const Files& files, const std::filesystem::path& folder);

}  // namespace kubeloop::scaffold
