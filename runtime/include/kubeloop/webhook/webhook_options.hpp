#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <kubeloop/base/duration.hpp>
#include <kubeloop/controller/permission.hpp>
#include <kubeloop/object/selector.hpp>

namespace kubeloop {

/// What becomes of a request when the webhook cannot be reached, throws, or takes too long.
enum class FailurePolicy : std::uint8_t { fail, ignore };

/// For a defaulter or a validator. Its operations follow from the handlers that it has.
struct WebhookOptions {
  /// A DNS label. Only needed to tell two defaulters, or two validators, of one kind apart.
  std::string name{};
  /// By default a request fails with the webhook, so that nothing gets past it unchecked.
  FailurePolicy failure_policy = FailurePolicy::fail;
  /// Of the labels of an object's namespace.
  Selector namespace_selector{};
  /// Of the object's own labels, before or after. Whoever can set labels can opt out.
  Selector object_selector{};
  /// Also sees updates of these subresources, which must carry the whole object, as "status" does.
  std::vector<std::string> subresources{};
  /// From 1 to 30 seconds. Handlers are cancelled after nine tenths, to leave time for an answer.
  std::chrono::seconds timeout{10};
  /// Lets the handlers' client write, except during a dry run.
  bool side_effects = false;
  /// Runs a defaulter once more if another webhook changes the object after it.
  bool reinvoke = false;
  /// What the handlers do through their client.
  std::vector<Permission> permissions{};
  /// A webhook for Pods that may fail requests skips kube-system, or its outage would keep the
  /// cluster's DNS and network from restarting. This includes that namespace, and so does naming it
  /// in `namespace_selector` or among the manager's namespaces.
  bool include_kube_system = false;
};

/// For `Manager::add_conversion`.
struct ConversionOptions {
  /// What the handlers read through their client.
  std::vector<Permission> permissions{};
};

/// Where a manager serves its webhooks. Every replica does, leader or not.
struct WebhookServerOptions {
  /// Written as in ObserveOptions. Empty means ":9443" if there is a certificate folder or
  /// `own_certificate` is set, and otherwise no listener.
  std::string address{};
  /// Holds the certificate and key, which may change at any time.
  std::string certificate_folder{};
  /// `certificate_name` and `key_name` are the PEM files in that folder. The defaults are the keys
  /// of a TLS Secret.
  std::string certificate_name = "tls.crt";
  std::string key_name = "tls.key";
  /// A file, read at the start. If set, callers must show a certificate that it has signed.
  std::string client_ca_file{};
  /// Goes on serving this long after a stop, until a Service no longer sends requests here.
  Duration shutdown_delay{};
  /// A request with more gets 413. An API server sends a whole list for conversion in one.
  std::size_t max_request_bytes = std::size_t{64} << 20U;
  /// The operator makes and renews its certificate, and has the API server trust it. It then reads
  /// no `certificate_folder`, and needs the objects that `manifests` prints with this set.
  bool own_certificate = false;
  /// How long each CA of `own_certificate` lasts, from 30 seconds to 100 years.
  Duration authority_lifetime = std::chrono::days(365);
};

/// How an API server reaches the webhooks: by a URL, or through a Service.
struct WebhookEndpoint {
  /// As in "https://203.0.113.7:9443". Each webhook's path is added to it.
  std::string url{};
  /// In place of a URL: the Service `service_name` in `service_namespace`, at its port
  /// `service_port`.
  std::string service_namespace{};
  std::string service_name{};
  std::uint16_t service_port = 443;
  /// What signed the serving certificate. Empty if the operator or cert-manager injects it.
  std::string ca_pem{};
};

}  // namespace kubeloop
