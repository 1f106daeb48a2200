// Saving an auth provider's renewed tokens in a user's kubeconfig.
#pragma once

#include <kubeloop/config/cluster_config.hpp>
#include <string_view>

namespace kubeloop::detail {

/// The kubeconfig with these settings of `user`'s auth provider changed. Comments and layout stay.
/// Only where no edit in place gives the right document, as in UTF-16, is it written afresh.
std::string with_provider_settings(std::string bytes, const std::string& user,
                                   const AuthProviderSettings& changed);

/// What the provider's kubeconfig holds now. Empty if there is no such file, user or provider.
/// Blocks. Throws ConfigError.
AuthProviderSettings saved_provider_settings(const AuthProviderConfig& provider);

/// Does nothing if the provider came from no file. Blocks. Throws ConfigError.
void save_provider_settings(const AuthProviderConfig& provider,
                            const AuthProviderSettings& changed);

}  // namespace kubeloop::detail
