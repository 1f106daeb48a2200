// What an auth provider of your own is made from. Register it in `ClusterConfig::auth_providers`.
#pragma once

#include <functional>
#include <kubeloop/base/log.hpp>
#include <kubeloop/config/cluster_config.hpp>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/loop.hpp>

namespace kubeloop {

/// What an AuthProviderFactory is given. It is valid only during the call, so copy what the
/// provider keeps.
struct AuthProviderContext {
  /// The loop on which the link will get its requests.
  Loop loop;
  /// The client's log. Write no credential to it.
  Logger log{};
  /// The `config` of the kubeconfig's `auth-provider`.
  AuthProviderSettings settings{};
  /// Writes these settings to the kubeconfig, if there is a file, and leaves all else in it as it
  /// is. Throws ConfigError if that fails.
  std::function<Task<>(AuthProviderSettings changed)> save{};
};

}  // namespace kubeloop
