#pragma once

#include <kubeloop/leader/leader_elector.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <kubeloop/loop/signal.hpp>
#include <kubeloop/manager/manager.hpp>

namespace kubeloop::detail {

/// The options of a manager's election, with the Lease's name filled in. Throws InvalidArgument.
LeaderElectionOptions election_of(const ManagerOptions& options);

/// What a manager needs for its election. Nothing, if it has none.
std::vector<Permission> election_permissions(const ManagerOptions& options);

/// A manager's part in leader election. The election has a thread and a connection of its own, so
/// nothing on the manager's loop can delay a renewal. With election off, it always leads.
class Leadership {
 public:
  Leadership(const ManagerOptions& options, const TransportFactory& transport, Loop loop);

  /// Stands for election while `body` runs. The Lease is renewed until `body` has ended, and then
  /// released. If it is lost, `body` is cancelled and NotLeader is thrown.
  Task<> stand(Task<> body);
  Task<> wait_until_elected();

  /// For a client that refuses to write unless this replica leads.
  [[nodiscard]] ClientOptions fenced(ClientOptions client) const;
  /// Whether it holds the Lease, so false with election off. Safe from any thread.
  [[nodiscard]] bool holds_lease() const { return elector_ && elector_->is_leader(); }
  /// Empty with election off.
  [[nodiscard]] std::string identity() const { return elector_ ? elector_->identity() : ""; }

 private:
  Task<> campaign();
  /// On the election's loop.
  Task<> hold_office();
  Task<> fail_on_loss();

  Loop loop_;
  /// Null on a ManualLoop, where a second thread would make runs differ.
  std::unique_ptr<LoopThread> thread_;
  std::unique_ptr<LeaderElector> elector_;
  bool elected_ = false;
  std::exception_ptr failure_;
  Signal changed_;
};

}  // namespace kubeloop::detail
