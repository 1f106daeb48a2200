#pragma once

#include <kubeloop/client/client.hpp>

namespace kubeloop::detail {

/// A link that passes on only requests whose bearer token the cluster knows (401 otherwise) and
/// allows to `get` the path (403 otherwise). If the cluster cannot tell, the answer is 500.
/// A yes is remembered for a minute, and a no for ten seconds.
std::shared_ptr<RoundTripper> review_access(Client client, std::shared_ptr<RoundTripper> next);

}  // namespace kubeloop::detail
