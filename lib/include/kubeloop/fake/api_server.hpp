// A Kubernetes API server in memory. docs/fake-server.md lists what it does and does not model.
#pragma once

#include <cstddef>
#include <functional>
#include <kubeloop/base/log.hpp>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/loop.hpp>
#include <kubeloop/object/api_resource.hpp>
#include <kubeloop/object/json.hpp>
#include <kubeloop/object/object_key.hpp>
#include <memory>
#include <string>
#include <string_view>

namespace kubeloop::fake {

namespace detail {
class Registry;
}

/// Where a webhook's `clientConfig` points.
struct WebhookAddress {
  /// The URL without its path. For a Service, "https://NAME.NAMESPACE.svc:PORT".
  std::string server{};
  /// The `caBundle`, decoded.
  std::string ca_pem{};
};

/// Gives the way to a webhook, for one call. Null leaves that webhook out, with a warning.
using WebhookConnector = std::function<std::shared_ptr<RoundTripper>(const WebhookAddress&)>;

/// What a fake server remembers, and how it reaches webhooks.
struct ApiServerOptions {
  /// Gets one warning for each thing that the server meets and does not model.
  Logger logger{};
  /// How many changes are remembered. Older watches and continue tokens get 410, and a watch with
  /// more unread events than this is closed. At least 1.
  std::size_t history_limit = 10'000;
  /// How often a watch that allows bookmarks gets one. Zero means only at `send_bookmarks`.
  Duration bookmark_interval = std::chrono::seconds(60);
  /// The server opens no connection by itself, so without this it calls no webhook.
  WebhookConnector connect_webhook{};
};

/// A whole response: its HTTP `status`, its `headers` and all of its `body`.
struct Reply {
  int status = 200;
  Headers headers{};
  std::string body{};
};

/// One stored write. Its pointers and views are valid only during the observer's call.
struct StoredChange {
  /// The object's kind. The version is the one that the object is stored in.
  ApiResource resource{};
  /// Which object was written.
  ObjectKey key{};
  /// The object as it was stored until now. Null if it was created.
  const Json* before = nullptr;
  /// The object as it is stored from now on. Null if it was removed.
  const Json* after = nullptr;
  /// The request's field manager, or else its User-Agent up to the first slash. The server's own
  /// writes are by "kube-apiserver" and, for garbage and namespaces, "kube-controller-manager".
  std::string_view manager{};
  /// Who made it: the request's `user_header`, or else its User-Agent up to the first slash. What a
  /// request sets off is by "garbage-collector", "namespace-controller" or "kube-apiserver".
  std::string_view user{};
};

/// Names a request's sender, as an authenticating proxy does. It grants and refuses nothing.
inline constexpr std::string_view user_header = "X-Remote-User";

/// Answers as kube-apiserver does, and also collects garbage and empties deleted namespaces.
///
/// It needs no background task. What a request sets off runs to its end, as separate stored writes
/// with their own watch events, before the call returns; the reply still shows the object as it was
/// just after the request's own write. Time, UIDs and generated names come from the loop, so on a
/// ManualLoop the same requests give the same bytes. It belongs to that loop and is not
/// thread-safe.
class ApiServer : public RoundTripper {
 public:
  /// The namespaces default, kube-system, kube-public and kube-node-lease exist from the start.
  explicit ApiServer(Loop loop, ApiServerOptions options = {});
  ApiServer(const ApiServer&) = delete;
  ApiServer& operator=(const ApiServer&) = delete;
  /// Ends every watch. Their bodies may outlive the server.
  ~ApiServer() override;

  /// Suspends only to call a webhook. Each `read()` of a watch's body gives exactly one event.
  Task<HttpResponse> round_trip(HttpRequest request) override;
  /// Answers anything but a watch or a request that needs a webhook, for which it throws
  /// InvalidArgument.
  Reply handle(const HttpRequest& request);

  /// Forgets all history: a watch, a continue token or an exact list from before now gets 410.
  /// Open watches go on.
  void compact();
  /// Ends every open watch normally, once it has delivered the events that it holds.
  void close_watches();
  /// Sends a bookmark at `resource_version()` to every open watch that allows them.
  void send_bookmarks();
  /// The resourceVersion of the latest write, of any kind.
  [[nodiscard]] std::string resource_version() const;

  /// Adds an observer, which is called after every stored write and before the next. It may read
  /// through `handle`; a write from it throws InvalidArgument. If it throws, the request still runs
  /// to its end, and then the first such exception is thrown in place of the reply.
  void on_change(std::function<void(const StoredChange&)> observer);

  /// For the library's own use.
  [[nodiscard]] detail::Registry& detail_registry() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace kubeloop::fake
