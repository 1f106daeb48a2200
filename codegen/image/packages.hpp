// What package managers know of the files that go into an image.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "file_tree.hpp"
#include "system_root.hpp"

namespace kubeloop::image {

/// Files of this machine, by paths with no symbolic link in them.
using Sources = std::set<std::filesystem::path>;

/// Each adds the records and licences of the packages that own some of `files`, where scanners
/// look for them, and takes those files out of the set.
void add_debian_packages(const SystemRoot& root, Sources& files, FileTree& tree);
void add_conda_packages(const SystemRoot& root, Sources& files, FileTree& tree);

/// The conda environment that holds a file.
std::optional<std::filesystem::path> conda_prefix_of(const std::filesystem::path& file);

/// conda writes an environment's path into its libraries as it installs them. This does it again,
/// for the prefix /usr.
void move_to_image_prefix(std::string& library, const std::filesystem::path& prefix);

}  // namespace kubeloop::image
