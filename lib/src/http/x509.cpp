#include "http/x509.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <cstdint>
#include <ctime>
#include <memory>

#include "http/pem.hpp"
#include "http/tcp.hpp"
#include "http/tls_context.hpp"

namespace kubeloop::detail {
namespace {

constexpr std::size_t max_certificates_in_pem = 256;
/// Room for 20 CAs. OpenSSL takes seconds to find no key in a megabyte.
constexpr std::size_t max_authorities_pem_size = std::size_t{16} << 10U;

void require_signing_step(bool done) {
  if (!done) throw Error("cannot make a certificate: " + take_openssl_error());
}

template <class T>
OpensslOwned<T> own_signing_part(T* part, void (*release)(T*)) {
  require_signing_step(part != nullptr);
  return {part, release};
}

std::vector<OpensslOwned<X509>> first_pem_certificates(std::string_view pem, std::size_t limit) {
  return read_pem_blocks(pem, limit, &PEM_read_bio_X509, &X509_free);
}

std::vector<OpensslOwned<EVP_PKEY>> first_pem_keys(std::string_view pem, std::size_t limit) {
  return read_pem_blocks(pem, limit, &PEM_read_bio_PrivateKey, &EVP_PKEY_free);
}

template <class Write>
std::string written_as_pem(const Write& write) {
  const auto sink = own_signing_part(BIO_new(BIO_s_mem()), &BIO_free_all);
  require_signing_step(write(sink.get()) == 1);
  std::string text(BIO_ctrl_pending(sink.get()), '\0');
  require_signing_step(BIO_read(sink.get(), text.data(), static_cast<int>(text.size())) > 0);
  return text;
}

std::string certificate_as_pem(const X509* certificate) {
  return written_as_pem([&](BIO* sink) { return PEM_write_bio_X509(sink, certificate); });
}

TlsIdentity identity_as_pem(const X509* certificate, const EVP_PKEY* key) {
  return {.certificate_pem = certificate_as_pem(certificate),
          .key_pem = written_as_pem([&](BIO* sink) {
            return PEM_write_bio_PrivateKey(sink, key, nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

void add_subject_part(X509* certificate, const char* field, const std::string& value) {
  require_signing_step(X509_NAME_add_entry_by_txt(
                           X509_get_subject_name(certificate), field, MBSTRING_UTF8,
                           reinterpret_cast<const unsigned char*>(value.c_str()), -1, -1, 0) == 1);
}

void add_certificate_extensions(X509* certificate, X509* issuer,
                                const CertificateRequest& request) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const auto add = [&](int id, const std::string& value) {
    const auto extension = own_signing_part(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()), &X509_EXTENSION_free);
    require_signing_step(X509_add_ext(certificate, extension.get(), -1) == 1);
  };
  const bool authority = request.is_authority;
  add(NID_subject_key_identifier, "hash");
  if (issuer != certificate) add(NID_authority_key_identifier, "keyid");
  add(NID_basic_constraints, authority ? "critical,CA:TRUE" : "critical,CA:FALSE");
  add(NID_key_usage, authority ? "critical,keyCertSign" : "critical,digitalSignature");
  if (!authority) add(NID_ext_key_usage, "serverAuth,clientAuth");
  std::string names;
  for (const std::string& host : request.hosts) {
    if (!names.empty()) names += ',';
    names += (ip_address_bytes(host).empty() ? "DNS:" : "IP:") + host;
  }
  if (!names.empty()) add(NID_subject_alt_name, names);
}

/// Unset if it is no time.
Time time_in_certificate(const ASN1_TIME* time) {
  std::tm parts{};
  return ASN1_TIME_to_tm(time, &parts) == 1 ? Time::from_unix(::timegm(&parts)) : Time();
}

/// A key's file also holds its public half, which stays the same when the private half is damaged.
bool is_whole_p256_key(EVP_PKEY* key) {
  if (EVP_PKEY_is_a(key, "EC") != 1 || EVP_PKEY_get_bits(key) != 256) return false;
  const auto context = own_signing_part(EVP_PKEY_CTX_new(key, nullptr), &EVP_PKEY_CTX_free);
  return EVP_PKEY_pairwise_check(context.get()) == 1;
}

}  // namespace

TlsIdentity sign_certificate(const CertificateRequest& request, const TlsIdentity& signer) {
  const auto key = own_signing_part(EVP_EC_gen("P-256"), &EVP_PKEY_free);
  const auto certificate = own_signing_part(X509_new(), &X509_free);
  const auto signers = first_pem_certificates(signer.certificate_pem, 1);
  const auto signer_keys = first_pem_keys(signer.key_pem, 1);
  if (!signer.empty() && (signers.empty() || signer_keys.empty())) {
    throw Error("cannot make a certificate: its CA is damaged");
  }
  X509* made = certificate.get();
  X509* issuer = signer.empty() ? made : signers.front().get();
  EVP_PKEY* issuer_key = signer.empty() ? key.get() : signer_keys.front().get();

  for (const std::string& group : request.organizations) add_subject_part(made, "O", group);
  add_subject_part(made, "CN", request.common_name);
  std::uint64_t serial = 0;
  require_signing_step(
      RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1 &&
      X509_set_version(made, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1U) == 1 &&
      ASN1_TIME_set(X509_getm_notBefore(made), request.validity.from.unix_seconds()) != nullptr &&
      ASN1_TIME_set(X509_getm_notAfter(made), request.validity.until.unix_seconds()) != nullptr &&
      X509_set_issuer_name(made, X509_get_subject_name(issuer)) == 1 &&
      X509_set_pubkey(made, key.get()) == 1);
  add_certificate_extensions(made, issuer, request);
  require_signing_step(X509_sign(made, issuer_key, EVP_sha256()) > 0);
  return identity_as_pem(made, key.get());
}

std::vector<std::string> certificates_in(std::string_view pem) {
  std::vector<std::string> found;
  for (const auto& certificate : first_pem_certificates(pem, max_certificates_in_pem)) {
    found.push_back(certificate_as_pem(certificate.get()));
  }
  return found;
}

std::vector<Authority> authorities_in(std::string_view certificates_pem,
                                      std::string_view keys_pem) {
  certificates_pem = certificates_pem.substr(0, max_authorities_pem_size);
  keys_pem = keys_pem.substr(0, max_authorities_pem_size);
  auto keys = first_pem_keys(keys_pem, max_certificates_in_pem);
  std::erase_if(keys, [](const auto& key) { return !is_whole_p256_key(key.get()); });
  std::vector<Authority> found;
  for (const auto& owned : first_pem_certificates(certificates_pem, max_certificates_in_pem)) {
    X509* certificate = owned.get();
    const auto key = std::ranges::find_if(keys, [certificate](const auto& candidate) {
      return X509_check_private_key(certificate, candidate.get()) == 1;
    });
    if (key == keys.end() || X509_check_ca(certificate) != 1 ||
        X509_self_signed(certificate, 1) != 1) {
      continue;
    }
    found.push_back({.identity = identity_as_pem(certificate, key->get()),
                     .validity = {.from = time_in_certificate(X509_get0_notBefore(certificate)),
                                  .until = time_in_certificate(X509_get0_notAfter(certificate))}});
  }
  // What is left on this thread's queue would be blamed on its next TLS connection.
  ERR_clear_error();
  return found;
}

}  // namespace kubeloop::detail
