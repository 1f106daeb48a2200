#pragma once

#include <kubeloop/config/cluster_config.hpp>
#include <string_view>

namespace kubeloop::detail {

/// The text of a token, certificate or key file. Throws ConfigError, which calls the file `what`,
/// if it is unreadable or blank.
std::string read_credential_file(const std::filesystem::path& file, std::string_view what);

/// Empty if the source is.
std::string read_pem(const PemSource& source, std::string_view what);

std::string read_token_file(const std::filesystem::path& file);

}  // namespace kubeloop::detail
