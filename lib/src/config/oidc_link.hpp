#pragma once

#include <kubeloop/config/auth_provider.hpp>

namespace kubeloop::detail {

/// The "oidc" auth provider. Throws ConfigError.
std::shared_ptr<RoundTripper> oidc_link(const AuthProviderContext& context,
                                        const AuthProviderConfig& provider,
                                        const Environment& environment,
                                        std::shared_ptr<RoundTripper> next);

}  // namespace kubeloop::detail
