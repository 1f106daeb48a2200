// Links that add the same headers to every request.
#pragma once

#include <kubeloop/config/cluster_config.hpp>
#include <kubeloop/http/round_tripper.hpp>

namespace kubeloop::detail {

/// The value of an Authorization header.
std::string basic_authorization(const std::string& username, const std::string& password);

std::shared_ptr<RoundTripper> authorization_link(std::string_view authorization,
                                                 std::shared_ptr<RoundTripper> next);

std::shared_ptr<RoundTripper> impersonation_link(const Impersonation& impersonation,
                                                 std::shared_ptr<RoundTripper> next);

}  // namespace kubeloop::detail
