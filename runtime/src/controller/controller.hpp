#pragma once

#include <kubeloop/cache/detail/informer_core.hpp>
#include <kubeloop/controller/reconciler.hpp>
#include <kubeloop/loop/signal.hpp>
#include <kubeloop/loop/task_group.hpp>
#include <kubeloop/queue/work_queue.hpp>
#include <set>

#include "controller/controller_host.hpp"
#include "controller/write_ledger.hpp"
#include "observe/queue_metrics.hpp"

namespace kubeloop::detail {

/// The keys that one of a controller's loops takes.
struct Share {
  std::size_t index = 0;
  std::size_t count = 1;

  /// The same in every process, so that a seeded run is too.
  [[nodiscard]] static std::size_t index_of(const ObjectKey& key, std::size_t count);
  [[nodiscard]] bool has(const ObjectKey& key) const {
    return count == 1 || index_of(key, count) == index;
  }
};

class Children;
class ControllerProbe;

/// Fingerprints of an apply that is known to change nothing.
struct SettledApply {
  /// With the resourceVersion that the server answered with.
  std::size_t at_version = 0;
  /// With the object's content, where that outlives the version and cannot show it by itself.
  std::optional<std::size_t> with_content{};
};

struct ControllerParts {
  std::shared_ptr<AnyReconciler> reconciler{};
  std::shared_ptr<Declaration> declaration{};
  /// Shared by the controller's loops.
  std::shared_ptr<WriteLedger> ledger{};
  Share share{};
  /// Shared by the controller's loops.
  std::shared_ptr<ControllerProbe> probe{};
};

/// One reconciler on one loop: it turns changes into keys, and keys into reconciles. It is made and
/// destroyed on the caches' loop, while its own is not running it.
class Controller : public std::enable_shared_from_this<Controller> {
 public:
  Controller(ControllerHost& host, Loop loop, ControllerParts parts, const Logger& log);

  /// On the caches' loop, as is `attach`.
  void open_caches();
  /// Queues every cached object, and each change from now on.
  void attach(const Loop& cache_loop);
  /// Reconciles until `stop`, and then until the reconciles under way have ended or been cancelled.
  Task<> run();
  /// Safe from any thread.
  void stop(Duration grace);
  void post_trigger(const ObjectKey& key);

  /// Nothing is running, due or backing off. Timers do not count.
  [[nodiscard]] bool is_idle() const;
  [[nodiscard]] const WorkQueue<ObjectKey>& queue() const { return queue_; }

  // For its reconciles.
  [[nodiscard]] const Loop& loop() const { return loop_; }
  [[nodiscard]] const Logger& log() const { return log_; }
  [[nodiscard]] ControllerHost& host() const { return host_; }
  [[nodiscard]] AnyReconciler& reconciler() const { return *parts_.reconciler; }
  [[nodiscard]] const Declaration& declaration() const { return *parts_.declaration; }
  [[nodiscard]] const Client& client(const std::string& cluster) const;
  [[nodiscard]] ResourceAccess access(const ViewSpec& view) const;
  /// Until the source shows the writes so far to `key`, or to any object if that is null.
  Task<> wait_for_own_writes(const SourceSpec& source, const ObjectKey* key);
  Task<> add_watches(std::string name, std::function<void(Setup&)> declare);
  /// By the UID of their object.
  [[nodiscard]] std::unordered_map<std::string, SettledApply>& settled_applies() {
    return settled_applies_;
  }

 private:
  /// Kept for a key from its first trigger until nothing more is owed to it.
  struct KeyState {
    std::vector<Trigger> triggers;
    bool running = false;
    /// The highest priority that was asked for while it ran.
    std::optional<int> deferred_priority;
    /// What the delay that it waits out is for.
    std::optional<Trigger::Cause> scheduled;
    /// See `Reconciliation::echoes`.
    std::vector<std::string> echoes;
    QueueMetrics::Record record;
    /// How many backoffs it has waited out since its last success, and when the present one ends.
    int backoffs = 0;
    TimePoint retry_at;
  };
  using Keys = std::unordered_map<ObjectKey, KeyState>;

  void listen(const std::shared_ptr<SourceSpec>& source, bool same_loop);
  void on_change(const SourceSpec& source, const RawChange& change);
  void trigger(const ObjectKey& key, Trigger reason, int priority);
  [[nodiscard]] bool is_echo(const KeyState& state, const ObjectKey& key,
                             const Trigger& reason) const;
  void enqueue(Keys::value_type& entry, int priority, Duration delay = {});
  Task<> dispatch(Children& group);
  Task<> work(WorkQueue<ObjectKey>::Item item);
  void reschedule(const ReconcileReport& report, std::vector<std::string> echoes, int priority);

  ControllerHost& host_;
  Loop loop_;
  ControllerParts parts_;
  Logger log_;
  std::map<std::string, Client> clients_;
  WorkQueue<ObjectKey> queue_;
  Keys keys_;
  std::unordered_map<std::string, SettledApply> settled_applies_;
  std::map<std::string, std::vector<std::shared_ptr<SourceSpec>>> added_watches_;
  Signal caches_changed_;
  Signal slot_freed_;
  Children* group_ = nullptr;
  Alarm grace_over_;
  std::vector<HandlerRegistration> handlers_;
};

}  // namespace kubeloop::detail
