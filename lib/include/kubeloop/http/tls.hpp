#pragma once

#include <kubeloop/base/compiler.hpp>
#include <string>

namespace kubeloop {

/// A certificate and its key, with which a client or a server proves who it is.
struct TlsIdentity {
  /// The certificate, followed by any intermediates. All are sent.
  std::string certificate_pem{};
  /// The private key, not encrypted.
  std::string key_pem{};

  /// Whether it has neither part, and so stands for no identity.
  [[nodiscard]] bool empty() const { return certificate_pem.empty() && key_pem.empty(); }
  bool operator==(const TlsIdentity&) const = default;
};

/// How a client secures its connections. TLS 1.2 is the oldest version that it speaks.
struct TlsOptions {
  /// The certificates to trust, roots or not. Empty means the system's.
  std::string ca_pem{};
  /// Empty means no client certificate.
  TlsIdentity identity{};
  /// The name to ask for and to verify. Empty means the host of the server's URL.
  std::string server_name{};
  /// Accepts any certificate, so anyone on the path can read and change everything.
  bool insecure = false;
};

}  // namespace kubeloop
