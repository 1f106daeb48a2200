#pragma once

#include <kubeloop/config/kubeconfig.hpp>

#include "config/merged_kubeconfig.hpp"
#include "config/settings_reader.hpp"

namespace kubeloop::detail {

/// The settings of `options.context`, or else of the current context. The namespace is empty if
/// neither the options nor the context give one. Throws ConfigError.
ClusterConfig resolve_context(const MergedKubeconfig& merged, const KubeconfigTextOptions& options);

/// The server of the current context. Its user is not looked at. Throws ConfigError.
std::string current_server(const MergedKubeconfig& merged);

KubeconfigContext describe_context(const MergedKubeconfig& merged, const std::string& name);

/// The `config` of a user's `auth-provider`.
AuthProviderSettings auth_provider_settings(const SettingsReader& user);

}  // namespace kubeloop::detail
