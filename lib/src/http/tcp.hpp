#pragma once

#include <kubeloop/loop/loop.hpp>
#include <memory>
#include <string>

#include "http/byte_stream.hpp"
#include "http/endpoint.hpp"

namespace kubeloop::detail {

/// Looks the host up and connects to whichever of its addresses answers first.
/// Throws TransportError, with only the reason.
Task<std::unique_ptr<ByteStream>> connect_tcp(Endpoint endpoint);

/// The 4 or 16 bytes of an IP address. Empty if `host` is a name.
std::string ip_address_bytes(const std::string& host);

class TcpListener {
 public:
  /// Port 0 means any. Throws InvalidArgument if the host is no address, and Error if it cannot
  /// listen.
  TcpListener(const Loop& loop, const Endpoint& local);
  TcpListener(const TcpListener&) = delete;
  TcpListener& operator=(const TcpListener&) = delete;
  ~TcpListener();

  /// With the port that was chosen.
  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
  /// Outlasts failures that pass, such as a lack of descriptors.
  Task<std::unique_ptr<ByteStream>> accept();
  void close();

 private:
  struct Acceptor;
  std::unique_ptr<Acceptor> acceptor_;
  Endpoint endpoint_;
};

}  // namespace kubeloop::detail
