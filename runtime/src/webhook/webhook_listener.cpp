#include "webhook/webhook_listener.hpp"

#include <kubeloop/loop/signal.hpp>
#include <kubeloop/loop/task_group.hpp>
#include <kubeloop/loop/timeout.hpp>

#include "base/quote.hpp"
#include "base/text_file.hpp"
#include "observe/bind_address.hpp"
#include "webhook/certificate_keeper.hpp"

namespace kubeloop::detail {
namespace {

constexpr std::size_t max_webhook_client_ca_size = std::size_t{1} << 20U;

std::string read_webhook_client_ca(const std::string& file) {
  if (file.empty()) return {};
  std::string text = read_plain_text(file, max_webhook_client_ca_size);
  // No CA would let everyone in.
  if (text.empty()) throw Error("the client CA " + quote(file) + " is empty");
  return text;
}

/// A body that holds something until it has been sent.
class HoldingBody final : public BodyReader {
 public:
  HoldingBody(std::unique_ptr<BodyReader> body, std::shared_ptr<void> held)
      : body_(std::move(body)), held_(std::move(held)) {}
  Task<std::string_view> read() override { return body_->read(); }

 private:
  std::unique_ptr<BodyReader> body_;
  std::shared_ptr<void> held_;
};

}  // namespace

std::string webhook_address(const WebhookServerOptions& options) {
  const bool has_certificate = options.own_certificate || !options.certificate_folder.empty();
  return options.address.empty() && has_certificate ? ":9443" : options.address;
}

/// Knows whether any request has yet to be answered.
class WebhookListener::Traffic final : public RoundTripper {
 public:
  explicit Traffic(std::shared_ptr<RoundTripper> service) : service_(std::move(service)) {}

  Task<HttpResponse> round_trip(HttpRequest request) override {
    ++under_way_;
    const std::shared_ptr<Traffic> counted(this, [](Traffic* self) {
      --self->under_way_;
      self->answered_.notify_all();
    });
    HttpResponse response = co_await service_->round_trip(std::move(request));
    response.body = std::make_unique<HoldingBody>(std::move(response.body), counted);
    co_return response;
  }

  Task<> wait_until_quiet() {
    while (under_way_ > 0) co_await answered_.wait();
  }

 private:
  std::shared_ptr<RoundTripper> service_;
  std::size_t under_way_ = 0;
  Signal answered_;
};

WebhookListener::WebhookListener(Loop loop, const WebhookServerOptions& options,
                                 std::shared_ptr<CertificateKeeper> keeper, Logger log)
    : loop_(std::move(loop)),
      log_(std::move(log)),
      shutdown_delay_(options.shutdown_delay),
      keeper_(std::move(keeper)),
      files_{std::filesystem::path(options.certificate_folder) / options.certificate_name,
             std::filesystem::path(options.certificate_folder) / options.key_name},
      // The port opens before the keeper has read its Secret.
      identity_(keeper_ ? self_signed_identity() : files_.read()) {}

std::unique_ptr<WebhookListener> WebhookListener::open(const Loop& loop,
                                                       std::shared_ptr<RoundTripper> service,
                                                       const WebhookServerOptions& options,
                                                       std::shared_ptr<CertificateKeeper> keeper,
                                                       const Logger& log) {
  const std::string address = webhook_address(options);
  const std::optional<Endpoint> place = parse_bind_address(address);
  if (!place) return nullptr;
  try {
    if (!keeper && options.certificate_folder.empty()) {
      throw Error("they need a certificate. Set --webhook-cert-dir or --webhook-own-cert.");
    }
    std::unique_ptr<WebhookListener> listener(
        new WebhookListener(loop, options, std::move(keeper), log));
    listener->traffic_ = std::make_shared<Traffic>(std::move(service));
    listener->server_ = std::make_unique<HttpServer>(
        loop, listener->traffic_,
        HttpServerOptions{.address = host_to_listen_on(*place),
                          .port = place->port,
                          .identity = listener->identity_,
                          .client_ca_pem = read_webhook_client_ca(options.client_ca_file),
                          .max_body_bytes = options.max_request_bytes,
                          // An API server opens one for each request that it has under way.
                          .max_connections = 512,
                          // Longer than it keeps an idle one, so that it is the side that closes.
                          .idle_timeout = std::chrono::seconds(100),
                          .logger = log});
    log.info("serving webhooks", {{"url", listener->server_->url()}});
    return listener;
  } catch (const Error& error) {
    throw Error("cannot serve webhooks on " + quote(address) + ": " + error.what());
  }
}

Task<> WebhookListener::run() {
  *ready_ = !serves_until_;
  const auto serve = [this](const TlsIdentity& identity) { server_->set_identity(identity); };
  Task<> renewals =
      keeper_ ? keeper_->run(serve) : follow_certificate(*server_, files_, identity_, log_);
  co_await run_all(server_->run(), std::move(renewals));
}

std::function<void()> WebhookListener::readiness_check() const {
  return [ready = ready_, check_certificate = keeper_ ? keeper_->readiness_check() : nullptr] {
    if (!*ready) throw Error("the webhook server is starting or stopping");
    if (check_certificate) check_certificate();
  };
}

void WebhookListener::stop() {
  *ready_ = false;
  if (!serves_until_) serves_until_ = loop_.after(shutdown_delay_);
}

Task<> WebhookListener::drain(Duration grace) {
  stop();
  if (*serves_until_ > loop_.now()) co_await sleep_for(*serves_until_ - loop_.now());
  try {
    co_await with_timeout(grace, traffic_->wait_until_quiet());
  } catch (const TimeoutError&) {
    log_.warning("some requests to webhooks could not be answered before the end");
  }
}

}  // namespace kubeloop::detail
