// Handlers for HttpServer that answer GET and HEAD with text.
#pragma once

#include <kubeloop/http/round_tripper.hpp>

#include "observe/health_checks.hpp"

namespace kubeloop::detail {

/// A target without its query.
inline std::string_view path_in(std::string_view target) {
  return target.substr(0, target.find('?'));
}

HttpResponse text_response(TextReply reply,
                           std::string_view content_type = "text/plain; charset=utf-8");

/// `page` is given the request's target. Other methods get 405.
std::shared_ptr<RoundTripper> serve_pages(std::function<HttpResponse(std::string_view)> page);

}  // namespace kubeloop::detail
