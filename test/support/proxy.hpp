#pragma once

#include <cstdint>
#include <kubeloop/http/tls.hpp>
#include <kubeloop/loop/loop.hpp>
#include <memory>
#include <string>
#include <vector>

namespace kubeloop::test {

struct ProxyOptions {
  enum class Kind : std::uint8_t { http, https, socks5 };

  Kind kind = Kind::http;
  /// For https.
  TlsIdentity identity{};
  /// If there is a user, clients must log in.
  std::string user{};
  std::string password{};
};

/// A proxy on loopback. Whatever host it is asked for, it connects to that port of 127.0.0.1.
/// Use it on its loop.
class Proxy {
 public:
  explicit Proxy(const Loop& loop, ProxyOptions options = {});
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  /// As in "socks5://127.0.0.1:41234". A `login` such as "user:password" is put in as it is.
  [[nodiscard]] std::string url(const std::string& login = "") const;
  /// Serves until it is cancelled.
  Task<> run();

  /// For each connection that it has relayed: "CONNECT host:port", "SOCKS5 host:port" or
  /// "GET http://host:port/path".
  [[nodiscard]] const std::vector<std::string>& requests() const;
  [[nodiscard]] std::size_t open_connections() const;
  /// All that it has passed on from servers.
  [[nodiscard]] std::size_t bytes_to_clients() const;

  /// The connections of this moment stay open, and swallow all that is sent on them.
  void go_silent();
  /// The connections of this moment are closed as soon as their client sends anything more.
  void cut_when_used();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace kubeloop::test
