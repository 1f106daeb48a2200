#pragma once

#include <kubeloop/base/log.hpp>
#include <kubeloop/config/cluster_config.hpp>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/loop.hpp>
#include <memory>

namespace kubeloop {

/// The way to a cluster from one loop: a transport, behind links that log each request in.
///
/// It reads the token and certificate files, and throws ConfigError if the settings cannot work.
/// Connections are made, and plugins run, when a request needs them; a request can then throw
/// CredentialError. One that brings its own Authorization or Impersonate-User header keeps it.
std::shared_ptr<RoundTripper> connect(const Loop& loop, const ClusterConfig& config,
                                      const Logger& log = {});

}  // namespace kubeloop
