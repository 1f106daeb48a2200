// Both give the same bytes for the same input: they store no time, and no owner but root.
#pragma once

#include <string>
#include <string_view>

#include "file_tree.hpp"

namespace kubeloop::image {

std::string tar_of(const FileTree& tree);
std::string gzip_of(std::string_view bytes);

}  // namespace kubeloop::image
