#include "observe/serving_certificate.hpp"

#include "base/text_file.hpp"
#include "http/x509.hpp"
#include "loop/own_blocking.hpp"

namespace kubeloop::detail {
namespace {

constexpr Duration certificate_poll = std::chrono::seconds(2);
constexpr std::size_t max_serving_pem_size = std::size_t{1} << 20U;

/// Half an intermediate would be passed over, and leave a chain that nobody can verify.
bool ends_inside_pem_block(std::string_view text) {
  const std::size_t begin = text.rfind("-----BEGIN");
  if (begin == std::string_view::npos) return false;
  const std::size_t end = text.find("-----END ", begin);
  return end == std::string_view::npos || text.find("-----", end + 5) == std::string_view::npos;
}

}  // namespace

TlsIdentity CertificateFiles::read() const {
  const auto text_of = [](const std::filesystem::path& path) {
    std::string text = read_plain_text(path, max_serving_pem_size);
    // An empty identity would mean plain HTTP.
    if (text.empty()) throw Error("cannot serve TLS with " + path.string() + ": it is empty");
    if (ends_inside_pem_block(text)) {
      throw Error("cannot serve TLS with " + path.string() + ": it is cut short");
    }
    return text;
  };
  return {.certificate_pem = text_of(certificate), .key_pem = text_of(key)};
}

Task<> follow_certificate(HttpServer& server, CertificateFiles files, TlsIdentity current,
                          Logger log) {
  std::string reported;
  while (true) {
    co_await sleep_for(certificate_poll);
    try {
      TlsIdentity found = co_await own_blocking([&files] { return files.read(); });
      if (found != current) {
        server.set_identity(found);
        current = std::move(found);
        log.info("serving a new certificate", {{"file", files.certificate.string()}});
      }
      reported.clear();
    } catch (const Error& error) {
      if (std::exchange(reported, error.what()) == error.what()) continue;
      log.warning("keeping the old certificate",
                  {{"file", files.certificate.string()}, {"error", reported}});
    }
  }
}

TlsIdentity self_signed_identity() {
  const Time now = std::chrono::system_clock::now();
  return sign_certificate(
      {.common_name = "localhost",
       .hosts = {"localhost", "127.0.0.1", "::1"},
       .validity = {.from = now - std::chrono::days(1), .until = now + std::chrono::days(3650)}});
}

}  // namespace kubeloop::detail
