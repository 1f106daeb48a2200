#include "http/tls_stream.hpp"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <kubeloop/http/round_tripper.hpp>

#include "base/quote.hpp"
#include "http/tcp.hpp"

namespace kubeloop::detail {
namespace {

std::string text_of_general_name(const GENERAL_NAME* name) {
  int type = 0;
  const auto* value = static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(name, &type));
  if (type != GEN_DNS && type != GEN_IPADD) return {};
  const std::span bytes(ASN1_STRING_get0_data(value),
                        static_cast<std::size_t>(ASN1_STRING_length(value)));
  if (type == GEN_DNS) return {bytes.begin(), bytes.end()};
  if (bytes.size() != sizeof(in_addr) && bytes.size() != sizeof(in6_addr)) return {};
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6, bytes.data(), text.data(),
              text.size());
  return text.data();
}

std::string names_in_peer_certificate(const SSL* ssl) {
  const auto* chain = SSL_get_peer_cert_chain(ssl);
  if (chain == nullptr || sk_X509_num(chain) == 0) return "other names";
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(sk_X509_value(chain, 0), NID_subject_alt_name, nullptr, nullptr)),
      &GENERAL_NAMES_free);
  std::string list;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const std::string name = text_of_general_name(sk_GENERAL_NAME_value(names.get(), i));
    if (!name.empty()) list += (list.empty() ? "" : ", ") + name;
  }
  return list.empty() ? "no name (it has no subjectAltName)" : quote(list);
}

std::string explain_failed_verification(const SSL* ssl, const std::string& expected_name) {
  const long result = SSL_get_verify_result(ssl);
  const std::string reason = X509_verify_cert_error_string(result);
  switch (result) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return "its certificate is for " + names_in_peer_certificate(ssl) + ", not for " +
             quote(expected_name) + ". Use one of its names in the URL, or as tls-server-name";
    case X509_V_ERR_CERT_HAS_EXPIRED:
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return "its " + reason + ". Check this machine's clock, or renew the certificate";
    default:
      return "its certificate is not trusted (" + reason +
             "). Check that the certificate authority is the one that signed it";
  }
}

bool is_refusal_of_our_certificate(int reason) {
  const int alert = reason - SSL_AD_REASON_OFFSET;
  return (alert >= SSL_AD_BAD_CERTIFICATE && alert <= SSL_AD_CERTIFICATE_UNKNOWN) ||
         alert == SSL_AD_UNKNOWN_CA || alert == SSL_AD_CERTIFICATE_REQUIRED;
}

/// Clearing walks the whole queue even if it is empty, which costs more than a look.
void forget_openssl_errors() {
  if (ERR_peek_error() != 0) ERR_clear_error();
}

class TlsStream final : public ByteStream {
 public:
  TlsStream(std::unique_ptr<ByteStream> plain, const TlsContext& context)
      : plain_(std::move(plain)), ssl_(SSL_new(context.native()), &SSL_free) {
    BIO* bio = ssl_ ? BIO_new(plain_stream_method()) : nullptr;
    if (bio == nullptr) throw Error("cannot set up TLS: " + take_openssl_error());
    BIO_set_data(bio, this);
    BIO_set_init(bio, 1);
    SSL_set_bio(ssl_.get(), bio, bio);
  }
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;
  ~TlsStream() override { say_goodbye(); }

  void act_as_server() { SSL_set_accept_state(ssl_.get()); }

  void act_as_client(std::string name, bool offer_http2) {
    SSL_set_connect_state(ssl_.get());
    if (name.ends_with('.')) name.pop_back();
    X509_VERIFY_PARAM* check = SSL_get0_param(ssl_.get());
    X509_VERIFY_PARAM_set_hostflags(
        check, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    // OpenSSL takes an empty name to mean that no name needs checking, and ".a" to mean any
    // name under "a".
    const bool usable = !name.empty() && !name.starts_with('.') &&
                        (ip_address_bytes(name).empty()
                             ? X509_VERIFY_PARAM_set1_host(check, name.data(), name.size()) == 1 &&
                                   SSL_set_tlsext_host_name(ssl_.get(), name.data()) == 1
                             : X509_VERIFY_PARAM_set1_ip_asc(check, name.c_str()) == 1);
    if (!usable) throw InvalidArgument(quote(name) + " is not a usable TLS server name");
    expected_name_ = std::move(name);

    const std::string_view offer = offer_http2 ? "\x02h2\x08http/1.1" : "\x08http/1.1";
    SSL_set_alpn_protos(ssl_.get(), reinterpret_cast<const unsigned char*>(offer.data()),
                        static_cast<unsigned>(offer.size()));
  }

  Task<> shake_hands() {
    while (true) {
      ERR_clear_error();
      const int result = SSL_do_handshake(ssl_.get());
      established_ = result == 1;
      if (established_) co_return;
      const Transfer transfer = outcome(result, 0);
      if (!transfer.blocked_until) throw_closed_by_peer();
      co_await wait(*transfer.blocked_until);
    }
  }

  [[nodiscard]] bool chose_http2() const {
    const unsigned char* name = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(ssl_.get(), &name, &size);
    return std::string_view(reinterpret_cast<const char*>(name), size) == "h2";
  }

  Transfer read_some(std::span<char> space) override {
    forget_openssl_errors();
    std::size_t bytes = 0;
    const int result = SSL_read_ex(ssl_.get(), space.data(), space.size(), &bytes);
    return outcome(result, bytes);
  }

  [[nodiscard]] bool is_drained() const override {
    return plain_->is_drained() && SSL_has_pending(ssl_.get()) == 0;
  }

  Transfer write_some(std::string_view bytes) override {
    forget_openssl_errors();
    std::size_t sent = 0;
    const int result = SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &sent);
    if (plain_failure_ && !closed_) throw_why_writing_failed();
    const Transfer transfer = outcome(result, sent);
    if (transfer.bytes == 0 && !transfer.blocked_until) throw_closed_by_peer();
    return transfer;
  }

  Task<> wait(Readiness readiness) override { return plain_->wait(readiness); }
  void when_ready(Readiness readiness, std::function<void()> callback) override {
    plain_->when_ready(readiness, std::move(callback));
  }
  void end_waits() override { plain_->end_waits(); }

  void close() override {
    say_goodbye();
    closed_ = true;
    plain_->close();
  }

 private:
  static const BIO_METHOD* plain_stream_method() {
    static const auto method = [] {
      std::unique_ptr<BIO_METHOD, decltype(&BIO_meth_free)> made(
          BIO_meth_new(BIO_TYPE_SOURCE_SINK, "ByteStream"), &BIO_meth_free);
      BIO_meth_set_read_ex(made.get(), [](BIO* bio, char* data, size_t size, size_t* done) {
        return relay(bio, *done, [&](ByteStream& plain) { return plain.read_some({data, size}); });
      });
      BIO_meth_set_write_ex(made.get(), [](BIO* bio, const char* data, size_t size, size_t* done) {
        return relay(bio, *done, [&](ByteStream& plain) { return plain.write_some({data, size}); });
      });
      BIO_meth_set_ctrl(made.get(), [](BIO*, int command, long, void*) {
        return command == BIO_CTRL_FLUSH ? 1L : 0L;
      });
      return made;
    }();
    return method.get();
  }

  /// Makes one of OpenSSL's transfers on the stream below. No exception may cross OpenSSL.
  template <class Try>
  static int relay(BIO* bio, std::size_t& done, const Try& attempt) noexcept {
    auto& self = *static_cast<TlsStream*>(BIO_get_data(bio));
    BIO_clear_retry_flags(bio);
    done = 0;
    try {
      const Transfer transfer = attempt(*self.plain_);
      done = transfer.bytes;
      if (transfer.blocked_until == Readiness::readable) BIO_set_retry_read(bio);
      if (transfer.blocked_until == Readiness::writable) BIO_set_retry_write(bio);
    } catch (...) {
      self.plain_failure_ = std::current_exception();
    }
    return done > 0 ? 1 : 0;
  }

  Transfer outcome(int result, std::size_t bytes) {
    if (closed_) {
      throw TransportError(TransportError::Cause::interrupted, "it was closed from this side");
    }
    const std::exception_ptr plain_failure = std::exchange(plain_failure_, nullptr);
    const int status = SSL_get_error(ssl_.get(), result);
    if (status == SSL_ERROR_NONE) return {.bytes = bytes};
    if (status == SSL_ERROR_WANT_READ) return {.blocked_until = Readiness::readable};
    if (status == SSL_ERROR_WANT_WRITE) return {.blocked_until = Readiness::writable};
    if (status == SSL_ERROR_ZERO_RETURN) return {};
    broken_ = true;
    if (status == SSL_ERROR_SSL) throw_protocol_failure();
    if (plain_failure) std::rethrow_exception(plain_failure);
    // Many peers close with no goodbye. HTTP's own framing tells whether anything is missing.
    return {};
  }

  [[noreturn]] void throw_protocol_failure() const {
    const int reason = ERR_GET_REASON(ERR_peek_error());
    std::string message = take_openssl_error();
    const bool refused = is_refusal_of_our_certificate(reason);
    if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) {
      message = explain_failed_verification(ssl_.get(), expected_name_);
    } else if (refused) {
      message = "it refused the certificate from this side, or the lack of one (" + message + ")";
    } else if (reason == SSL_R_WRONG_VERSION_NUMBER || reason == SSL_R_PACKET_LENGTH_TOO_LONG) {
      message = "it does not speak TLS. Check the port, and whether the URL should be http";
    }
    // In TLS 1.3, a client hears that its certificate was refused only after its handshake.
    const bool in_handshake = refused || !established_;
    throw TransportError(
        in_handshake ? TransportError::Cause::tls : TransportError::Cause::interrupted, message);
  }

  /// A peer that refuses our certificate says so and resets. Its reason may still wait to be read.
  [[noreturn]] void throw_why_writing_failed() {
    const std::exception_ptr failure = plain_failure_;
    broken_ = true;
    ERR_clear_error();
    char first = 0;
    SSL_peek(ssl_.get(), &first, 1);
    plain_failure_ = nullptr;
    if (is_refusal_of_our_certificate(ERR_GET_REASON(ERR_peek_error()))) throw_protocol_failure();
    std::rethrow_exception(failure);
  }

  [[noreturn]] static void throw_closed_by_peer() {
    throw TransportError(TransportError::Cause::interrupted, "the peer closed the connection");
  }

  void say_goodbye() noexcept {
    if (closed_ || broken_ || !established_) return;
    SSL_shutdown(ssl_.get());
    ERR_clear_error();
  }

  std::unique_ptr<ByteStream> plain_;
  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_;
  std::exception_ptr plain_failure_;
  std::string expected_name_;
  bool established_ = false;
  bool broken_ = false;
  bool closed_ = false;
};

}  // namespace

Task<SecuredStream> connect_tls(std::unique_ptr<ByteStream> plain, TlsContext context,
                                std::string server_name, bool offer_http2) {
  if (SystemRoots* roots = context.system_roots()) co_await roots->load();
  auto stream = std::make_unique<TlsStream>(std::move(plain), context);
  stream->act_as_client(std::move(server_name), offer_http2);
  co_await stream->shake_hands();
  const bool http2 = stream->chose_http2();
  co_return SecuredStream{.stream = std::move(stream), .http2 = http2};
}

Task<std::unique_ptr<ByteStream>> accept_tls(std::unique_ptr<ByteStream> plain,
                                             TlsContext context) {
  auto stream = std::make_unique<TlsStream>(std::move(plain), context);
  stream->act_as_server();
  co_await stream->shake_hands();
  co_return stream;
}

}  // namespace kubeloop::detail
