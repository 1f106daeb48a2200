// The one door through which a client reaches a server.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <kubeloop/base/error.hpp>
#include <kubeloop/http/headers.hpp>
#include <kubeloop/http/web_socket.hpp>
#include <kubeloop/loop/task.hpp>
#include <kubeloop/object/api_resource.hpp>
#include <kubeloop/object/object_key.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace kubeloop {

/// The methods that a request can have. `delete` is a keyword, hence `delete_`.
enum class HttpMethod : std::uint8_t { get, post, put, patch, delete_, head, options };

/// "GET", "POST" and so on.
std::string_view to_string(HttpMethod method);

namespace detail {
/// What a request is about, so that no link has to read that out of its path.
struct RequestSubject {
  /// Its plural is empty unless the request is for a resource. Its kind may be empty.
  ApiResource resource{};
  /// That of a create is the new object's.
  ObjectKey key{};
  std::string subresource{};
  bool dry_run = false;
};
}  // namespace detail

/// A request for a RoundTripper. It names no host, since the transport knows the server.
struct HttpRequest {
  /// Only GET, HEAD and OPTIONS are taken to change nothing, and so to be safe to send again.
  HttpMethod method = HttpMethod::get;
  /// The path and query, percent-encoded, as in "/api/v1/pods?limit=500". The transport puts the
  /// server's own path prefix before it.
  std::string target{};
  /// Links of the chain add to these, as for credentials.
  Headers headers{};
  /// The whole body, since a request does not stream. Empty means none.
  std::string body{};
  /// If not empty, this GET asks for a WebSocket with one of these subprotocols, best first.
  std::vector<std::string> websocket_protocols{};
  /// Called each time that a connection is ready to take the request. If it throws, nothing is
  /// sent.
  std::function<void()> before_send{};
  /// For the library's own use.
  detail::RequestSubject detail_subject{};
};

/// A response's body, as it arrives. Destroying it early abandons the rest.
class BodyReader {
 public:
  virtual ~BodyReader() = default;
  /// The next bytes, valid until the next call; empty only at the end. Throws TransportError if the
  /// body is cut short. After a failed or cancelled read, the reader can only be destroyed.
  virtual Task<std::string_view> read() = 0;
};

/// A body that is already whole.
std::unique_ptr<BodyReader> make_body(std::string bytes);

/// The rest of a body. Throws DecodeError if it is longer than `limit` bytes.
Task<std::string> read_all(BodyReader& body, std::size_t limit);

/// The start of a response: its HTTP `status` and its `headers`, with a body that may still be on
/// its way.
struct HttpResponse {
  int status = 200;
  Headers headers{};
  /// Never null in a response that a round-tripper returns.
  std::unique_ptr<BodyReader> body{};
  /// Set, with status 101, if the server agreed to a WebSocket. A refusal is an ordinary response.
  std::unique_ptr<WebSocket> socket{};
};

/// No complete response came.
class TransportError : public Error {
 public:
  /// How far the request got.
  enum class Cause : std::uint8_t {
    /// No connection could be made, so the request was not sent.
    unreachable,
    /// The TLS handshake failed, or the server could not be verified.
    tls,
    /// The connection ended early. The server may have acted on the request.
    interrupted,
    /// The peer broke the rules of HTTP.
    protocol,
  };

  /// A middleware may throw one too. Choose `cause` with care, since it decides what is retried.
  TransportError(Cause cause, const std::string& message) : Error(message), cause_(cause) {}
  /// Tells whether the server can have acted on the request.
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

/// Turns a request into a response. It belongs to one loop, where calls may overlap, and must
/// outlive its calls; a response's body may outlive it. It follows no redirect.
class RoundTripper {
 public:
  virtual ~RoundTripper() = default;
  /// Returns once the headers are in, whatever the status. Throws TransportError.
  virtual Task<HttpResponse> round_trip(HttpRequest request) = 0;
};

/// Makes a link of the chain, in front of `next`.
using Middleware = std::function<std::shared_ptr<RoundTripper>(std::shared_ptr<RoundTripper> next)>;

}  // namespace kubeloop
