#pragma once

#include <kubeloop/http/transport.hpp>
#include <kubeloop/observe/metrics.hpp>
#include <list>

namespace kubeloop::detail {

/// Where an application is, and how each side proves who it is.
struct AppAddress {
  /// A scheme, a host and perhaps a port.
  std::string origin{};
  TlsOptions tls{};

  bool operator==(const AppAddress& other) const;
};

/// Stands in for the network.
using ReachApp = std::function<std::shared_ptr<RoundTripper>(const AppAddress&)>;

/// The connections that one loop of a controller keeps to applications. Other certificates make
/// another address, so no connection outlives the use of those that it was made with.
class AppConnections {
 public:
  /// Beyond these, the one that has been unused for longest is closed.
  static constexpr std::size_t most_addresses = 256;
  static constexpr Duration idle_limit = std::chrono::seconds(90);

  /// With an empty `reach`, it dials. Requests are timed in `metrics`, under the controller's name.
  AppConnections(Loop loop, ReachApp reach, Metrics metrics = {}, std::string controller = {})
      : loop_(std::move(loop)),
        reach_(std::move(reach)),
        metrics_(std::move(metrics)),
        controller_(std::move(controller)) {}

  /// Hold it while a request is under way. Throws InvalidArgument for an unusable certificate.
  [[nodiscard]] std::shared_ptr<RoundTripper> to(const AppAddress& address);
  /// The next request to that address makes a new connection.
  void forget(const RoundTripper& transport);
  /// Lets go of all, and of the loop. From now on `to` throws InvalidArgument.
  void close();

 private:
  struct Kept {
    AppAddress address;
    std::shared_ptr<RoundTripper> transport;
    TimePoint used{};
  };

  [[nodiscard]] std::shared_ptr<RoundTripper> dial(const AppAddress& address) const;
  void drop_idle();

  Loop loop_;
  ReachApp reach_;
  Metrics metrics_;
  std::string controller_;
  /// The one that was used last comes first.
  std::list<Kept> kept_;
  std::optional<Alarm> next_drop_;
  bool closed_ = false;
};

}  // namespace kubeloop::detail
