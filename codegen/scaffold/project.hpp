#pragma once

#include <cstdint>

#include "new_files.hpp"
#include "project_names.hpp"

namespace kubeloop::scaffold {

enum class BuildSystem : std::uint8_t { meson, cmake };

/// A whole operator project, from the files in templates/.
Files project_files(const ProjectNames& names, BuildSystem build_system);

}  // namespace kubeloop::scaffold
