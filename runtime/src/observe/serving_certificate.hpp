#pragma once

#include <filesystem>
#include <kubeloop/http/server.hpp>

namespace kubeloop::detail {

struct CertificateFiles {
  std::filesystem::path certificate{};
  std::filesystem::path key{};

  /// Throws Error, which names the file.
  [[nodiscard]] TlsIdentity read() const;
};

/// Gives `server` what the files hold whenever that changes from `current`, until it is cancelled.
/// A pair that is unusable, as halfway through a renewal, is logged and the last good one kept.
Task<> follow_certificate(HttpServer& server, CertificateFiles files, TlsIdentity current,
                          Logger log);

/// A fresh key with a certificate for localhost. It hides traffic, and proves nothing.
TlsIdentity self_signed_identity();

}  // namespace kubeloop::detail
