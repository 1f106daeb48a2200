#include "harness/real/certificates.hpp"

#include <algorithm>

#include "http/x509.hpp"

namespace kubeloop::detail {
namespace {

/// With an empty `signer`, the certificate signs itself.
TlsIdentity make_certificate(const CertificateOptions& options, bool authority,
                             const TlsIdentity& signer) {
  const Time now = std::chrono::system_clock::now();
  const Time end = now + options.lifetime;
  return sign_certificate(
      {.common_name = options.common_name,
       .organizations = options.organizations,
       .hosts = options.names,
       .validity = {.from = std::min(now, end) - std::chrono::hours(1), .until = end},
       .is_authority = authority},
      signer);
}

}  // namespace

CertificateAuthority::CertificateAuthority(const std::string& name)
    : own_(make_certificate({.common_name = name}, true, {})) {}

CertificateAuthority::CertificateAuthority(TlsIdentity own, std::string chain)
    : own_(std::move(own)), chain_(std::move(chain)) {}

CertificateAuthority CertificateAuthority::intermediate(const std::string& name) const {
  TlsIdentity made = make_certificate({.common_name = name}, true, own_);
  std::string chain = made.certificate_pem + chain_;
  return {std::move(made), std::move(chain)};
}

TlsIdentity CertificateAuthority::issue(const CertificateOptions& options) const {
  TlsIdentity made = make_certificate(options, false, own_);
  made.certificate_pem += chain_;
  return made;
}

TlsIdentity CertificateAuthority::server(std::vector<std::string> names) const {
  return issue({.common_name = "server", .names = std::move(names)});
}

TlsIdentity CertificateAuthority::client(std::string user, std::vector<std::string> groups) const {
  return issue({.common_name = std::move(user), .organizations = std::move(groups)});
}

}  // namespace kubeloop::detail
