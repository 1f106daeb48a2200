// Makes and reads certificates. No error from here holds any part of a key.
#pragma once

#include <kubeloop/http/tls.hpp>
#include <kubeloop/object/time.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop::detail {

struct Validity {
  Time from{};
  Time until{};

  [[nodiscard]] bool covers(Time moment) const { return from <= moment && moment < until; }
  bool operator==(const Validity&) const = default;
};

struct CertificateRequest {
  std::string common_name{};
  std::vector<std::string> organizations{};
  /// DNS names and IP addresses.
  std::vector<std::string> hosts{};
  Validity validity{};
  /// Otherwise it is good for a server and for a client.
  bool is_authority = false;
};

/// A fresh P-256 key with its certificate, which with no `signer` signs itself. Throws Error.
TlsIdentity sign_certificate(const CertificateRequest& request, const TlsIdentity& signer = {});

/// The first 256 sound certificates in `pem`. Each is in the one
/// form that `sign_certificate` writes too, so they can be compared as text.
std::vector<std::string> certificates_in(std::string_view pem);

/// A root CA that can sign.
struct Authority {
  TlsIdentity identity{};
  Validity validity{};

  bool operator==(const Authority&) const = default;
};

/// The certificates that are intact root CAs, and whose P-256 key is among the keys. Only the first
/// 16 KiB of each text are read.
std::vector<Authority> authorities_in(std::string_view certificates_pem, std::string_view keys_pem);

}  // namespace kubeloop::detail
