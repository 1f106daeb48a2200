#include "observe/endpoints.hpp"

#include <kubeloop/loop/task_group.hpp>

#include "base/quote.hpp"
#include "observe/access_review.hpp"
#include "observe/bind_address.hpp"
#include "observe/pages.hpp"

namespace kubeloop::detail {

Endpoints::Endpoints(Loop loop, const ObserveOptions& options, EndpointContent content, Logger log)
    : loop_(std::move(loop)), content_(std::move(content)), log_(std::move(log)) {
  if (parse_bind_address(options.metrics_address)) open_metrics(options);
  health_ =
      listen("health probes", options.health_address,
             serve_pages([this](std::string_view target) { return health_page(target); }), {});
}

void Endpoints::open_metrics(const ObserveOptions& options) {
  auto handler = serve_pages([this, debug = options.debug_endpoint](std::string_view target) {
    return metrics_page(target, debug);
  });
  if (options.metrics_secure) {
    handler = review_access(content_.client(), std::move(handler));
    if (const std::filesystem::path folder = options.metrics_certificate_folder; !folder.empty()) {
      files_ = {folder / options.metrics_certificate_name, folder / options.metrics_key_name};
    }
    identity_ = files_ ? files_->read() : self_signed_identity();
  }
  metrics_ = listen("metrics", options.metrics_address, handler, identity_);
}

std::unique_ptr<HttpServer> Endpoints::listen(const std::string& what, const std::string& address,
                                              const std::shared_ptr<RoundTripper>& handler,
                                              const TlsIdentity& identity) const {
  const std::optional<Endpoint> place = parse_bind_address(address);
  if (!place) return nullptr;
  const HttpServerOptions options{
      .address = host_to_listen_on(*place),
      .port = place->port,
      .identity = identity,
      .max_body_bytes = std::size_t{4} << 10U,
      // Well below the usual limit on descriptors, which the controllers need too.
      .max_connections = 128,
      .logger = log_};
  try {
    auto server = std::make_unique<HttpServer>(loop_, handler, options);
    log_.info("serving " + what, {{"url", server->url()}});
    return server;
  } catch (const Error& error) {
    throw Error("cannot serve " + what + " on " + quote(address) + ": " + error.what());
  }
}

Task<> Endpoints::run() {
  std::vector<Task<>> tasks;
  if (health_) tasks.push_back(health_->run());
  if (metrics_) tasks.push_back(metrics_->run());
  if (files_) tasks.push_back(follow_certificate(*metrics_, *files_, identity_, log_));
  return run_all(std::move(tasks));
}

HttpResponse Endpoints::health_page(std::string_view target) const {
  return text_response(
      (target.starts_with("/readyz") ? content_.readiness : content_.health).answer(target));
}

HttpResponse Endpoints::metrics_page(std::string_view target, bool with_debug) const {
  if (path_in(target) == "/metrics") {
    return text_response({200, content_.metrics.text()},
                         "text/plain; version=0.0.4; charset=utf-8");
  }
  const auto page = content_.debug.find(path_in(target));
  if (with_debug && page != content_.debug.end()) {
    return text_response({200, page->second()}, "application/json");
  }
  return text_response({404, "not found\n"});
}

}  // namespace kubeloop::detail
