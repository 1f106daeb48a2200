#pragma once

#include <kubeloop/config/cluster_config.hpp>
#include <string_view>

namespace kubeloop::detail {

/// `given`, or else a copy of the process's environment.
Environment environment_or_own(const std::optional<Environment>& given);

/// Empty if the variable is not set.
std::string variable(const Environment& environment, const std::string& name);

/// The pieces of a list such as PATH, without the empty ones.
std::vector<std::string> split_variable(std::string_view list, char separator);

/// Without the spaces and line ends around it.
std::string trimmed_setting(std::string_view text);

}  // namespace kubeloop::detail
