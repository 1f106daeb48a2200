#include "http/tls_context.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <kubeloop/base/error.hpp>
#include <vector>

#include "http/pem.hpp"

namespace kubeloop::detail {
namespace {

std::vector<OpensslOwned<X509>> read_pem_certificates(const std::string& pem, const char* role) {
  auto certificates = read_pem_blocks(pem, pem.size(), &PEM_read_bio_X509, &X509_free);
  if (certificates.empty()) {
    throw InvalidArgument(std::string(role) +
                          " holds no readable certificate. It must be PEM text, with a line "
                          "-----BEGIN CERTIFICATE-----");
  }
  return certificates;
}

void trust_pem_certificates(SSL_CTX* context, const std::string& pem) {
  for (const auto& certificate : read_pem_certificates(pem, "the certificate authority data")) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate.get());
  }
}

void use_tls_identity(SSL_CTX* context, const TlsIdentity& identity) {
  if (identity.certificate_pem.empty() || identity.key_pem.empty()) {
    throw InvalidArgument("a TLS identity needs both a certificate and its key");
  }
  const auto chain = read_pem_certificates(identity.certificate_pem, "the certificate data");
  bool accepted = SSL_CTX_use_certificate(context, chain.front().get()) == 1;
  for (std::size_t i = 1; accepted && i < chain.size(); ++i) {
    accepted = SSL_CTX_add1_chain_cert(context, chain[i].get()) == 1;
  }
  if (!accepted) throw InvalidArgument("the certificate cannot be used: " + take_openssl_error());

  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(open_pem(identity.key_pem).get(), nullptr, refuse_pass_phrase,
                              nullptr),
      &EVP_PKEY_free);
  const bool matches = key && X509_check_private_key(chain.front().get(), key.get()) == 1 &&
                       SSL_CTX_use_PrivateKey(context, key.get()) == 1;
  ERR_clear_error();
  if (!key) {
    throw InvalidArgument(
        "the key data holds no readable private key. It must be PEM text, and not encrypted");
  }
  if (!matches) {
    throw InvalidArgument(
        "the private key does not belong to the certificate. In a chain, the key's own "
        "certificate must come first");
  }
}

}  // namespace

TlsContext::TlsContext() : context_(SSL_CTX_new(TLS_method()), &SSL_CTX_free) {
  if (!context_) throw Error("cannot set up TLS: " + take_openssl_error());
  SSL_CTX* context = context_.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION | SSL_OP_NO_TICKET);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_read_ahead(context, 1);
  // A resumed session would skip the verification of certificates that may have been replaced.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  // Lets an intermediate, or a server's own certificate, be the one that is trusted.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
}

TlsContext TlsContext::for_client(const TlsOptions& options, bool system_roots) {
  TlsContext made;
  if (system_roots && !options.insecure) {
    // Further authorities must not go into the store that all others use.
    made.system_roots_ =
        options.ca_pem.empty() ? SystemRoots::shared() : std::make_shared<SystemRoots>();
    SSL_CTX_set1_cert_store(made.native(), made.system_roots_->store());
  }
  if (!options.ca_pem.empty()) trust_pem_certificates(made.native(), options.ca_pem);
  if (!options.identity.empty()) use_tls_identity(made.native(), options.identity);
  SSL_CTX_set_verify(made.native(), options.insecure ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, nullptr);
  return made;
}

TlsContext TlsContext::for_client(const TlsOptions& options) {
  return for_client(options, options.ca_pem.empty());
}

TlsContext TlsContext::for_proxy_client(const TlsOptions& options) {
  return for_client(options, true);
}

TlsContext TlsContext::for_server(const TlsIdentity& identity, const std::string& client_ca_pem) {
  TlsContext made;
  use_tls_identity(made.native(), identity);
  if (!client_ca_pem.empty()) {
    trust_pem_certificates(made.native(), client_ca_pem);
    SSL_CTX_set_verify(made.native(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  return made;
}

std::string take_openssl_error() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "OpenSSL gave no reason";
}

}  // namespace kubeloop::detail
