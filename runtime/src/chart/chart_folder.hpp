#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace kubeloop::detail::chart {

/// The content of each file of a chart, by its path in the chart's folder.
using ChartFiles = std::map<std::string, std::string>;

/// Lists what was written, each file with its hash.
inline constexpr const char* chart_record = ".kubeloop-files";

/// Brings `folder` up to date. It replaces or removes only files that an earlier call wrote, and
/// that nobody has changed since. If others are in the way it throws InvalidArgument, naming them,
/// before it writes anything. Throws Error if it cannot write.
void write_chart_folder(const std::filesystem::path& folder, const ChartFiles& files);

}  // namespace kubeloop::detail::chart
