// TCP connections to a Pod's ports, through the API server.
#pragma once

#include <cstdint>
#include <kubeloop/client/pod_stream_error.hpp>
#include <kubeloop/client/rest_client.hpp>
#include <memory>
#include <string>

namespace kubeloop {

/// One connection to a port of a Pod. It must outlive its calls, which have no deadline. One `read`
/// may overlap with any number of `write`s. Destroying it, or cancelling a call, drops it.
class PodConnection {
 public:
  virtual ~PodConnection() = default;

  /// The next bytes; empty only at the end. Throws PodStreamError if the port could not be reached,
  /// and TransportError if the way there broke.
  virtual Task<std::string> read() = 0;
  /// Sends after the bytes of earlier calls.
  virtual Task<> write(std::string bytes) = 0;
  /// Ends both directions, after the writes so far. The protocol cannot end only one.
  virtual Task<> close() = 0;
};

/// Opens one connection to a port of a Pod. Throws ApiError if the server refuses. That nothing
/// listens on the port shows at the first read.
Task<std::unique_ptr<PodConnection>> connect_to_pod(const RestClient& client, const ObjectKey& pod,
                                                    std::uint16_t port,
                                                    const CallOptions& call = {});

/// Where a PortForwarder listens. By default, on a free port of loopback.
struct PortForwardOptions {
  /// Whoever can connect to this address reaches the Pod with the client's rights.
  std::string local_address = "127.0.0.1";
  /// 0 means any free port.
  std::uint16_t local_port = 0;
  /// The deadline and the retries for opening each connection to the Pod.
  CallOptions call{};
};

/// Listens on a local port, and joins each connection to a port of a Pod. A connection that fails
/// is closed and logged to the client's log, and affects no other.
class PortForwarder {
 public:
  /// Listens at once. Throws InvalidArgument for a bad Pod, port or address, and Error if it cannot
  /// listen.
  PortForwarder(const RestClient& client, const ObjectKey& pod, std::uint16_t port,
                const PortForwardOptions& options = {});
  PortForwarder(const PortForwarder&) = delete;
  PortForwarder& operator=(const PortForwarder&) = delete;
  ~PortForwarder();

  /// The port that it listens on, also where the system chose it.
  [[nodiscard]] std::uint16_t local_port() const;

  /// Forwards until it is cancelled, and then closes the port and every connection. Call it once.
  /// The task keeps the port open, also if the forwarder is destroyed first.
  Task<> run();

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace kubeloop
