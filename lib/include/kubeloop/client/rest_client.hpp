#pragma once

#include <functional>
#include <kubeloop/base/log.hpp>
#include <kubeloop/client/api_error.hpp>
#include <kubeloop/client/rest_request.hpp>
#include <kubeloop/loop/loop.hpp>

namespace kubeloop {

struct ClusterConfig;

/// The longest reply, list item or watch event that a client reads.
inline constexpr std::size_t max_reply_size = std::size_t{64} << 20U;

/// What holds for every request of a client. CallOptions override some of it for one call.
struct ClientOptions {
  /// Under this name a server records who wrote each field.
  std::string field_manager = "kubeloop";
  /// Empty means the field manager's name and kubeloop's version.
  std::string user_agent{};
  /// What `default_namespace()` gives. Empty means that of the configuration.
  std::string default_namespace{};
  /// The deadline of each call, retries included.
  Duration timeout = std::chrono::seconds(60);
  /// A call is retried when the server sends Retry-After, and a read also when its connection
  /// breaks. A write that may have arrived is never sent again.
  int max_retries = 10;
  /// `qps` limits the requests in a second, and `burst` is how many may go at once. A `qps` of 0
  /// leaves pacing to the server.
  double qps = 0;
  int burst = 10;
  /// Whether built-in kinds travel as protobuf. All others always travel as JSON.
  bool protobuf = true;
  /// Gets the server's warnings, such as for a deprecated field. By default each is logged once.
  std::function<void(std::string_view text)> on_warning{};
  /// Links in front of the credentials and the transport. The first sees a request first.
  std::vector<Middleware> middleware{};
  /// Hears of the server's warnings, unless `on_warning` is set, and of other trouble that fails no
  /// call. By default it writes to standard error.
  Logger log{};
};

namespace detail {
class Pins;
class RestSession;
}  // namespace detail

/// Sends requests to one cluster, from one loop. Copies share connections and the rate limit.
/// Tasks that it returns keep what they need alive.
class RestClient {
 public:
  /// Logs in as `config` says. Nothing is sent yet. Throws ConfigError if the settings cannot work.
  RestClient(const Loop& loop, const ClusterConfig& config, ClientOptions options = {});
  /// On any round-tripper, such as a fake server.
  RestClient(const Loop& loop, std::shared_ptr<RoundTripper> transport, ClientOptions options = {});

  /// Sends the request, and reads the whole reply. Throws ApiError unless the status is 2xx,
  /// TransportError if no complete reply came, and TimeoutError at the deadline.
  [[nodiscard]] Task<RestResponse> send(RestRequest request) const;
  /// Likewise, but returns once the headers are in, and does not count against `qps`.
  [[nodiscard]] Task<HttpResponse> open(RestRequest request) const;

  /// The only loop on which this client's tasks may run.
  [[nodiscard]] const Loop& loop() const;
  /// What the client was made with. Its copies share these.
  [[nodiscard]] const ClientOptions& options() const;
  /// The namespace of the kubeconfig context or of the Pod, else "default".
  [[nodiscard]] const std::string& default_namespace() const;

  /// For the library's own use: puts a link in front of this copy alone, and has `pins` keep what
  /// it finds.
  void detail_scope(const Middleware& link, std::shared_ptr<detail::Pins> pins);
  [[nodiscard]] std::shared_ptr<const void> detail_pinned(std::shared_ptr<const void> object) const;

 private:
  friend class detail::RestSession;
  std::shared_ptr<detail::RestSession> session_;
  /// Null where requests go straight to the session's own chain.
  std::shared_ptr<RoundTripper> front_;
  std::shared_ptr<detail::Pins> pins_;
};

}  // namespace kubeloop
