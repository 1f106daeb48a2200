#pragma once

#include <cstdint>
#include <kubeloop/base/compiler.hpp>
#include <string>
#include <string_view>

namespace kubeloop::fake {

/// What can go wrong in a test. `explore` places these by itself, and `Server::fail` where you say.
/// Those from `webhook_down` on are caused only by `explore`.
enum class Fault : std::uint8_t {
  // These hit a request.

  /// 409, and nothing is written.
  conflict,
  /// 429, with no Retry-After, so the caller sees it.
  too_many_requests,
  /// 500, and nothing is written.
  server_error,
  /// The server acts on the request, and the connection breaks before the reply.
  lost_reply,
  /// The request takes some seconds to reach the server.
  slow_request,
  /// The operator dies before the request is sent, and starts again.
  crash_before,
  /// The operator dies after the server has acted on it.
  crash_after,

  // These hit an event of a watch.

  /// An event of a watch, and all behind it, come some seconds late.
  lag,
  /// The connection of a watch breaks before an event.
  broken_watch,
  /// Likewise, and the server forgets its history: the cache gets 410 and must list again.
  expired_watch,

  // These hit a write.

  /// The caller sees a broken connection, or dies, and the server acts some seconds later.
  late_write,
  /// The operator freezes until a second replica has taken its Lease and done its work, and then
  /// goes on where it was.
  paused_leader,

  // These hit the cluster around the operator. Only `explore` causes them.

  /// For some seconds, the operator's requests find no webhook to call.
  webhook_down,
  /// A ready Pod vanishes, and its controller has to replace it.
  lost_pod,
  /// A Node loses its power, and comes back before or after its Pods are evicted.
  lost_node,
  /// The controller of a Deployment, a StatefulSet, a DaemonSet or a Job stalls for some seconds
  /// before it writes a status.
  late_status,

  // These hit a write of an operator that has several replicas. Only `explore` causes them.

  /// For some seconds a replica reaches no server, and the reply to its write is lost.
  cut_off_replica,
  /// A replica is stopped gracefully, and some seconds later another starts.
  replaced_replica,
  /// A further replica starts, and is stopped a while later.
  added_replica,
};

/// Its name in the code, as in "lost_reply".
std::string_view to_string(Fault fault);

/// Picks requests of the operator. What is empty matches anything.
struct RequestMatch {
  /// As RBAC has them: an apply is a "patch". A fault of a watch's events needs no verb.
  std::string verb{};
  /// A plural, with its subresource if there is one: "deployments", "websites/status".
  std::string resource{};
  /// The name of the object, without its namespace.
  std::string name{};
};

}  // namespace kubeloop::fake
