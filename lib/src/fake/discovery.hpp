#pragma once

#include <kubeloop/fake/api_server.hpp>

#include "fake/catalog.hpp"
#include "fake/target.hpp"

namespace kubeloop::fake::detail {

/// Answers for a path that names no resource: discovery, OpenAPI, /version and the health checks.
/// Throws Refusal.
Reply answer_discovery(const Catalog& catalog, const HttpRequest& request, const Target& target);

/// The 404 for a path that nothing serves, which is plain text unless its group is built in.
Reply answer_unknown_path(const Target& target);

Reply make_reply(int status, std::string_view content_type, std::string body);

}  // namespace kubeloop::fake::detail
