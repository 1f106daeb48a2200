// Makes a fake API server run things. docs/workloads.md lists what is and is not modelled.
#pragma once

#include <functional>
#include <kubeloop/api/core/v1.hpp>
#include <kubeloop/fake/api_server.hpp>
#include <memory>
#include <optional>
#include <string>

namespace kubeloop::fake {

/// What a container does, since none really runs. By default it is ready at once and runs for ever;
/// an init container, or a container of a Job, exits with 0 at once.
struct ImageBehaviour {
  /// It stays in ImagePullBackOff.
  bool pull_fails = false;
  /// How long it runs before it can be ready.
  Duration ready_after{};
  /// It runs, but never passes its readiness probe.
  bool never_ready = false;
  /// Its readiness probe. It is asked every ten seconds, and whenever a Cluster has nothing to do.
  std::function<bool(const api::core::v1::Pod&)> ready_when{};
  /// With `exits_after` or `exit_code` it exits by itself: by default at once, and with 0.
  std::optional<Duration> exits_after{};
  std::optional<int> exit_code{};
  /// How long it takes to stop when its Pod is deleted. The grace period cuts that short.
  Duration stops_after{};
};

/// The cluster that Workloads plays.
struct WorkloadOptions {
  /// How many Nodes there are. They are named node-1, node-2 and so on, and take turns in zone-a,
  /// zone-b and zone-c.
  int nodes = 3;
  /// Without it, Pods are scheduled, and their status and their removal are left to you.
  bool kubelet = true;
  /// Gets a warning when the server refuses a controller's write.
  Logger logger{};
};

/// The workload controllers, the scheduler, the kubelets and the storage of one server. They write
/// through its API, so webhooks apply, and only while `run` runs. On a ManualLoop the same seed
/// gives the same run.
///
/// The functions that you give it may read from the server. What they throw ends `run`.
///
/// `kill_pod` and the calls for Nodes take effect when the loop next runs. They throw
/// InvalidArgument if there is no such Pod or Node.
class Workloads {
 public:
  /// For `on_pod_start` and `on_pod_stop`.
  using PodListener = std::function<void(const api::core::v1::Pod&)>;
  /// Decides what one container of one Pod does, for `set_image`.
  using BehaviourOf =
      std::function<ImageBehaviour(const api::core::v1::Pod&, const api::core::v1::Container&)>;

  /// `loop` is the server's own. The server must outlive this, and this must outlive `run`.
  Workloads(Loop loop, ApiServer& server, WorkloadOptions options = {});
  Workloads(const Workloads&) = delete;
  Workloads& operator=(const Workloads&) = delete;
  ~Workloads();

  /// Adds the Nodes and a default StorageClass, and works until it is cancelled.
  Task<> run();
  /// Nothing is left but what may never end or is a deadline, such as a crash loop.
  [[nodiscard]] bool is_settled() const;
  /// Asks every `ready_when` now. True if an answer has changed.
  bool probe();

  /// For containers that start from now on. A name with no tag stands for all tags without a
  /// behaviour of their own.
  void set_image(std::string image, ImageBehaviour behaviour);
  /// The same, decided anew for each start of a container.
  void set_image(std::string image, BehaviourOf behaviour);

  /// Called when the first container of a Pod begins to run, init containers apart. The Pod has its
  /// address by then.
  void on_pod_start(PodListener listener);
  /// Called when its last container has ended, for whatever reason.
  void on_pod_stop(PodListener listener);

  /// Ends the Pod's running containers with that code. Its restart policy decides what follows.
  void kill_pod(const ObjectKey& pod, int exit_code = 137);
  /// Cordons the Node and evicts its Pods, as budgets allow. Those of DaemonSets stay.
  void drain_node(const std::string& node);
  /// Cuts its power. Its Pods stop and turn unready, and are deleted when their tolerations run
  /// out. They then stay Terminating until the Node is restored or deleted.
  void lose_node(const std::string& node);
  /// Undoes `drain_node` and `lose_node`.
  void restore_node(const std::string& node);

  /// For the library's own use. `stall` says for how long the controller of a workload stops, where
  /// it would write that workload's status.
  void detail_stall_by(std::function<Duration(std::string_view, const ObjectKey&)> stall);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace kubeloop::fake
