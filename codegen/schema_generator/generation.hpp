#pragma once

#include <filesystem>
#include <map>
#include <span>

#include "schema_file.hpp"

namespace kubeloop::codegen {

/// Contents by file name.
using GeneratedFiles = std::map<std::string, std::string>;

/// A header and a source for each group version in `inputs`, whatever their order. Throws Error,
/// with the file, the line and the cause.
GeneratedFiles generate_files(std::span<const SchemaFile> inputs);

/// Makes the folder if need be. Throws Error, having replaced nothing, if a file cannot be written
/// or is there and was not generated. A file that would not change is not touched.
void write_generated_files(const GeneratedFiles& files, const std::filesystem::path& folder);

}  // namespace kubeloop::codegen
