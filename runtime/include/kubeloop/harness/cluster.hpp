#pragma once

#include <deque>
#include <kubeloop/harness/apps.hpp>
#include <kubeloop/harness/replica.hpp>
#include <kubeloop/harness/server.hpp>
#include <kubeloop/harness/test_cluster.hpp>
#include <map>

namespace kubeloop::fake {

/// How a Cluster begins, and what it lets the operator do.
struct ClusterOptions {
  /// Decides UIDs, generated names and jitter.
  std::uint64_t seed = 1;
  /// What `Cluster::now` gives until time first moves.
  WallTime start = std::chrono::sys_days(std::chrono::year(2025) / 1 / 1);
  /// For names and objects that have no namespace.
  std::string namespace_ = "default";
  /// A request that `setup` does not permit fails the test.
  bool enforce_permissions = true;
  /// One key that runs more often than this, timers apart, is taken never to settle.
  int reconcile_limit = 200;
  /// For the operator under test, as its flags would set them.
  ManagerOptions manager{};
  /// How many processes of the operator run. More than one elect a leader, unless `manager` has
  /// `shard`.
  int replicas = 1;
  /// For `Cluster::timeline`.
  bool keep_timeline = false;
};

/// A cluster and an operator in memory, for tests. The operator has its real client, caches and
/// queues, and runs only inside `settle`, `advance`, `reconcile_once` and `run_a_while`, in virtual
/// time. The same test always does the same.
///
/// It is the operator's home server, and holds any others.
class Cluster : public Server, public TestCluster {
 public:
  /// A new server, with no reconciler yet. Nothing runs until the test says so.
  explicit Cluster(const ClusterOptions& options = {});
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster() override;

  // The operator

  /// Like `add`, for each member of the fleet.
  template <class R, class... Arguments>
  void add_per_cluster(Arguments... arguments) {
    add_reconciler([arguments...](Manager& manager) { manager.add_per_cluster<R>(arguments...); });
  }
  /// Runs for each start of the operator. If it is running, it is restarted. Webhooks that this
  /// adds are called from now on, for the test's own reads and writes too, and also while it is
  /// down.
  void configure(std::function<void(Manager&)> configuration) override;

  /// Runs until no reconcile is running, queued or backing off, and every event is delivered. It
  /// lets time pass for backoffs, but does not wait for `Result::after`; while events are held, no
  /// time passes. Throws TestFailure, with what keeps repeating, if that never comes.
  /// While a server is down some work cannot end, so it then waits two virtual minutes at most.
  void settle() override;
  /// Lets time pass, and runs all that falls due.
  void advance(Duration duration) override;
  /// Runs the next reconcile to its end, and begins no other. Empty if it would settle without one.
  std::optional<RecordedReconcile> reconcile_once();
  /// Under `explore`, runs for a random number of steps, so that the test's next change finds the
  /// operator in the middle of its work. Otherwise it settles.
  void run_a_while() override;
  /// Ends the operator as a crash does, so that it forgets all. It starts again when it next runs.
  /// That goes for every replica.
  void restart() override;

  // Replicas

  /// One of the operator's processes. They count from 0, in the order in which they were added, and
  /// those that have ended keep their numbers. Throws InvalidArgument if there is no such replica.
  Replica& replica(std::size_t index);
  /// The replica that is working, or of shards the one that runs what is not sharded. Throws
  /// TestFailure if there is none, as before the first `settle`.
  Replica& leader();
  /// It starts when the operator next runs. A sole replica that holds no election is restarted with
  /// one.
  Replica& add_replica();
  /// One with options of its own, as during a rollout. It logs where the cluster does.
  Replica& add_replica(ManagerOptions options);

  // Further servers

  /// What answers the operator's `Context::app`.
  Apps& apps();
  /// The server of that name, which is made when first asked for and lasts as long as the Cluster.
  /// It stands in for the cluster that `Manager::add_cluster` or a provider gives that name, so no
  /// ClusterConfig's address is ever dialled. A TransportFactory is used only while there is no
  /// server of its name.
  Server& remote(const std::string& name);
  /// Makes `remote(name)` a member of the fleet until `leave`, also across restarts.
  Server& join(const std::string& name);
  /// The server keeps its objects. Throws InvalidArgument unless `join` has made it a member.
  void leave(const std::string& name);

  // Checks

  /// Must hold after every write to any server from now on, or TestFailure is thrown. It may read
  /// from the servers.
  void always(std::string claim, std::function<bool()> holds) override;
  /// Throws TestFailure unless it holds now. Under `explore`, use this in place of a test
  /// framework's assertions.
  void expect(std::string_view claim, bool holds) override;

  // Records

  /// The reconciles that have ended since the start or `clear_records`, oldest first.
  [[nodiscard]] const std::vector<RecordedReconcile>& reconciles() const;
  /// Forgets the recorded reconciles, and the recorded requests of every server.
  void clear_records();
  /// Names the part of the test that begins here, for timelines and for the summary of `explore`.
  void phase(const std::string& name);
  /// Who has done what and when, since the start and uncut. Throws InvalidArgument unless the
  /// options have `keep_timeline`.
  [[nodiscard]] std::string timeline() const;

  // The parts

  [[nodiscard]] WallTime now() const override;
  /// The loop that all of the cluster runs on, for a stand-in that needs its virtual clock.
  [[nodiscard]] const Loop& loop() const;

 private:
  explicit Cluster(std::unique_ptr<harness::Simulation> simulation);

  void add_reconciler(std::function<void(Manager&)> configuration) override;
  void finish(Task<> task) override;

  std::map<std::string, Server> remotes_;
  std::deque<Replica> replicas_;
  std::unique_ptr<harness::Simulation> whole_;
};

}  // namespace kubeloop::fake
