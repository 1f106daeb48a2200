#pragma once

#include <kubeloop/fake/workloads.hpp>
#include <kubeloop/harness/fault.hpp>
#include <kubeloop/harness/objects.hpp>
#include <kubeloop/manager/manager.hpp>

namespace kubeloop::fake {

namespace harness {
class SimulatedServer;
class Simulation;
}  // namespace harness

/// One API server of a test: the operator's home, which a Cluster is, or one of `Cluster::remote`.
class Server : public virtual Objects {
 public:
  /// For the library's own use.
  Server(harness::Simulation& simulation, harness::SimulatedServer& simulated)
      : simulation_(simulation), simulated_(simulated) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() override = default;

  // Workloads

  /// From now on the cluster has Nodes and storage, and runs Pods; `settle` waits for them too.
  /// Later calls give the same Workloads, and ignore their options. It logs where the cluster does.
  Workloads& play_workloads(WorkloadOptions options = {});

  // Other projects' controllers

  /// Runs an R on this server, as a model of a controller that the operator relies on. It has a
  /// process and permissions of its own. No fault, outage or restart touches it, and its work is in
  /// no record but the timeline. `settle` waits for it.
  template <class R, class... Arguments>
  void add_stand_in(Arguments... arguments) {
    add_stand_in_process([arguments...](Manager& manager) { manager.add<R>(arguments...); });
  }

  // Trouble

  /// Gives the fault to the next `times` matching requests, or events of matching watches.
  void fail(RequestMatch match, Fault fault, int times = 1);
  /// The operator's caches of that kind get no event until `release_events`.
  template <Resource T>
  void hold_events() {
    hold(resource_of<T>());
  }
  /// Delivers the events that were held, and holds no more.
  void release_events();
  /// Until `come_up`, the operator cannot reach this server. The test's own calls still do.
  void go_down();
  /// Undoes `go_down`.
  void come_up();

  // Records

  /// What the operator has sent to this server since the start or `Cluster::clear_records`.
  [[nodiscard]] const std::vector<RecordedRequest>& requests() const;
  /// Those that would change something, Events apart. Neither list has the replicas' election.
  [[nodiscard]] std::vector<RecordedRequest> writes() const;

  // The parts

  /// The fake itself, for calls such as `ApiServer::compact`.
  [[nodiscard]] ApiServer& server() const;
  /// With every permission, for `Cluster::run`.
  [[nodiscard]] Client client() const override;

  /// For the library's own use.
  [[nodiscard]] harness::Simulation& detail_simulation() const { return simulation_; }

 private:
  harness::DirectAccess& direct() override;
  void prepare(bool all_kinds) override;
  void before_change() override;
  void after_change() override;
  void hold(const ApiResource& resource);
  void add_stand_in_process(std::function<void(Manager&)> configuration);

  harness::Simulation& simulation_;
  harness::SimulatedServer& simulated_;
};

}  // namespace kubeloop::fake
