#pragma once

#include <filesystem>
#include <string_view>

namespace kubeloop::detail {

/// Gives a file new content in one step: a reader, or a crash, sees all of the old or all of the
/// new. A symbolic link is followed and stays. The file keeps its mode, owner and group; a new one
/// is for its owner alone. Throws Error, having changed nothing, also if the file is read-only.
void replace_file(const std::filesystem::path& path, std::string_view content);

}  // namespace kubeloop::detail
