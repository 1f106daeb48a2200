#pragma once

#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/observe/metrics.hpp>

#include "webhook/webhook_set.hpp"

namespace kubeloop::detail {

class Tracer;

/// An AdmissionReview holds two objects, and an API server takes none over 3 MiB.
inline constexpr std::size_t max_admission_review_bytes = std::size_t{8} << 20U;

struct WebhookServiceOptions {
  /// Makes a client for the handlers, with that link in its chain.
  std::function<Client(Middleware)> make_client{};
  Metrics metrics{};
  Logger log{};
  /// Null while tracing is off.
  std::shared_ptr<Tracer> tracer{};
};

/// Answers what an API server POSTs to the webhooks' paths, on the loop of the clients. It needs no
/// socket. A request that is no review gets a 4xx status and a line of text; nothing but a
/// cancellation is thrown.
std::shared_ptr<RoundTripper> serve_webhooks(WebhookSet webhooks,
                                             const WebhookServiceOptions& options);

}  // namespace kubeloop::detail
