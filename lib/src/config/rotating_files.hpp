#pragma once

#include <kubeloop/config/cluster_config.hpp>
#include <kubeloop/http/transport.hpp>

namespace kubeloop::detail {

/// Keeps the transport's authorities and identity in step with their files. The transport must
/// have been made from what they hold now.
std::shared_ptr<RoundTripper> tls_files_link(const Loop& loop, const ClusterConfig& config,
                                             const Logger& log,
                                             std::shared_ptr<Transport> transport);

/// Sends the token that `credentials.token_file` holds. Throws ConfigError if there is none yet.
std::shared_ptr<RoundTripper> token_file_link(const Loop& loop, const Credentials& credentials,
                                              const Logger& log,
                                              std::shared_ptr<RoundTripper> next);

/// Empty if there is no client certificate. Throws ConfigError.
TlsIdentity read_identity(const PemSource& certificate, const PemSource& key);

}  // namespace kubeloop::detail
