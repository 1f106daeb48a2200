// Stand-ins for the applications that an operator reaches through `Context::app`.
#pragma once

#include <kubeloop/base/duration.hpp>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/http/tls.hpp>
#include <kubeloop/object/json.hpp>
#include <map>

namespace kubeloop::fake {

namespace harness {
class AppNetwork;
}

/// A request of an AppClient, as a stand-in for the application gets it.
struct AppRequest {
  /// `host` and `port` are where the operator sent it.
  std::string host{};
  int port = 0;
  /// As the AppClient's call says. `remove` sends a DELETE.
  HttpMethod method{};
  /// The path as it was sent, so percent-encoded, and with no query.
  std::string path{};
  /// The `segments` of the path and the parameters of the `query`, both decoded. Of a repeated
  /// parameter, the last value counts.
  std::vector<std::string> segments{};
  std::map<std::string, std::string> query{};
  /// With those of AppOptions, and so with the credentials.
  Headers headers{};
  /// The parsed body. Null if there is none.
  Json body{};
  /// Set for https. No certificate is checked.
  std::optional<TlsOptions> tls{};
};

/// What a stand-in answers. By default, 200 with no body, at once.
struct AppReply {
  /// Any status outside 200 to 299 makes the operator's call throw AppError.
  int status = 200;
  /// It is sent as JSON. Null for none.
  Json body{};
  /// How long it takes to arrive, in virtual time. With `forever` the application hangs.
  Duration delay{};
};

/// All that a Cluster's operator can reach with an AppClient. Nothing is dialled: an address that
/// is not served refuses the connection. Under `explore` the requests meet faults.
class Apps {
 public:
  /// With no reply, the connection is refused. It may read from the cluster. An exception from it
  /// fails the test.
  using Handler = std::function<std::optional<AppReply>(const AppRequest&)>;

  /// Answers the requests to that address, in place of any earlier handler. An empty one refuses
  /// every connection.
  void serve(std::string host, int port, Handler handler);
  /// For each host that has no handler of its own on that port, such as Pods that are yet to come.
  void serve(int port, Handler handler) { serve({}, port, std::move(handler)); }

 private:
  friend class harness::AppNetwork;
  std::map<std::pair<std::string, int>, Handler> handlers_;
};

}  // namespace kubeloop::fake
