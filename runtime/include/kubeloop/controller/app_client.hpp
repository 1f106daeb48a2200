// JSON over HTTP, for the API of the application that an operator looks after.
#pragma once

#include <kubeloop/base/duration.hpp>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/http/tls.hpp>
#include <kubeloop/object/codec.hpp>
#include <map>

namespace kubeloop {

namespace api::core::v1 {
struct Secret;
}

/// How an AppClient logs in to an application, and its limits. By default it does not log in.
struct AppOptions {
  /// For each request as a whole, from the name lookup to the last byte of the reply.
  Duration timeout = std::chrono::seconds(10);
  /// With a host and a port, this chooses https. An http URL refuses it.
  std::optional<TlsOptions> tls{};
  /// Sent in the Authorization header of each request, if it is not empty.
  std::string bearer_token{};
  /// `username` and `password` are for basic authentication. A username with a colon throws
  /// InvalidArgument.
  std::string username{};
  std::string password{};
  /// Further headers, such as an API key. No value of these is ever logged.
  std::map<std::string, std::string> headers{};
  /// A longer reply throws DecodeError. A compressed one counts as it is when inflated.
  std::size_t max_reply_bytes = std::size_t{4} << 20U;
};

/// Trusts the Secret's "ca.crt", or else the system's authorities, and shows its "tls.crt" and
/// "tls.key" if it has them. `server_name` is for a host that the server's certificate does not
/// name, such as a Pod's address. Throws InvalidArgument if the Secret has no certificate.
TlsOptions tls_from(const api::core::v1::Secret& secret, std::string server_name = {});

/// The path and query of a request, as in `(AppPath("/members") / name).with("force", "true")`.
/// Only a literal gives it structure. All else is encoded, and so stays one segment or one value.
class AppPath {
 public:
  /// Empty, or percent-encoded text that begins with a slash.
  template <std::size_t Size>
  // NOLINTNEXTLINE(*-avoid-c-arrays,*-explicit-constructor): it must take literals, and no string.
  AppPath(const char (&literal)[Size]) {
    parse(static_cast<const char*>(literal));
  }

  /// Throws InvalidArgument for "", "." and "..", which a server would take for another path.
  [[nodiscard]] AppPath operator/(std::string_view segment) const;
  /// Adds a parameter to the query.
  [[nodiscard]] AppPath with(std::string_view name, std::string_view value) const;

 private:
  friend class AppClient;
  void parse(std::string_view literal);

  std::string path_;
  std::string query_;
};

/// The application answered with a status outside 200 to 299. Redirects are among these.
class AppError : public Error {
 public:
  /// An AppClient makes these. The arguments are what `what`, `status` and `body` give.
  AppError(const std::string& message, int status, std::string body)
      : Error(message), status_(status), body_(std::make_shared<std::string>(std::move(body))) {}

  /// The HTTP status, such as 503.
  [[nodiscard]] int status() const { return status_; }
  /// The body of the reply. It may repeat a credential, so the message leaves it out. Empty if it
  /// could not be read.
  [[nodiscard]] const std::string& body() const { return *body_; }

 private:
  int status_;
  std::shared_ptr<const std::string> body_;
};

namespace detail {
struct AppTarget;
}

/// Talks to one application. `Context::app` makes one, which costs next to nothing: the connections
/// are the controller's. Use it on that loop.
///
/// A body or a Reply is anything that `to_json` takes, such as a struct with KUBELOOP_FIELDS or a
/// Json. With no Reply, whatever comes back is dropped. A call throws AppError, TransportError,
/// TimeoutError or DecodeError, and any but `get` throws NotLeader once the Lease is lost.
class AppClient {
 public:
  /// For the library's own use.
  explicit AppClient(std::shared_ptr<const detail::AppTarget> target)
      : target_(std::move(target)) {}

  /// Sends a GET, and reads the answer as a Reply.
  template <class Reply = void>
  Task<Reply> get(const AppPath& path) const {
    return call<Reply>(*this, HttpMethod::get, path, {});
  }
  /// `post`, `put` and `patch` send a request with that method, and `body`, if there is one, as
  /// JSON.
  template <class Reply = void>
  Task<Reply> post(const AppPath& path) const {
    return call<Reply>(*this, HttpMethod::post, path, {});
  }
  template <class Reply = void, class Body>
  Task<Reply> post(const AppPath& path, const Body& body) const {
    return call<Reply>(*this, HttpMethod::post, path, text_of(body));
  }
  template <class Reply = void>
  Task<Reply> put(const AppPath& path) const {
    return call<Reply>(*this, HttpMethod::put, path, {});
  }
  template <class Reply = void, class Body>
  Task<Reply> put(const AppPath& path, const Body& body) const {
    return call<Reply>(*this, HttpMethod::put, path, text_of(body));
  }
  template <class Reply = void, class Body>
  Task<Reply> patch(const AppPath& path, const Body& body) const {
    return call<Reply>(*this, HttpMethod::patch, path, text_of(body));
  }
  /// Sends a DELETE.
  template <class Reply = void>
  Task<Reply> remove(const AppPath& path) const {
    return call<Reply>(*this, HttpMethod::delete_, path, {});
  }

 private:
  template <class Body>
  static std::string text_of(const Body& body) {
    if constexpr (std::same_as<Body, JsonObject> || std::same_as<Body, JsonArray>) {
      return write_json(body);
    } else {
      return write_json(to_json(body));
    }
  }

  template <class Reply>
  static Task<Reply> call(AppClient client, HttpMethod method, AppPath path, std::string body) {
    if constexpr (std::is_void_v<Reply>) {
      co_await client.exchange(method, path, std::move(body), nullptr, nullptr);
    } else {
      Reply reply{};
      co_await client.exchange(method, path, std::move(body), detail::table_of<Reply>(), &reply);
      co_return reply;
    }
  }

  /// Decodes into `reply`, unless `table` is null.
  Task<> exchange(HttpMethod method, const AppPath& path, std::string body,
                  const detail::TypeTable* table, void* reply) const;

  std::shared_ptr<const detail::AppTarget> target_;
};

}  // namespace kubeloop
