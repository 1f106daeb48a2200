// Leader election on a Lease. docs/leader-election.md says what that can and cannot promise.
#pragma once

#include <kubeloop/client/client.hpp>

namespace kubeloop {

/// The Lease was lost, or a write was refused because it may have been.
class NotLeader : public Error {
 public:
  using Error::Error;
};

/// Which Lease to compete for, and the timing. Every candidate should have the same, but for its
/// `identity`.
struct LeaderElectionOptions {
  /// The Lease's name, which all replicas share.
  std::string name{};
  /// The Lease's namespace. Empty means that of the Pod or of the kubeconfig context.
  std::string namespace_{};
  /// This candidate's name in the Lease. Empty means the host's name and a random suffix.
  std::string identity{};
  /// How long the others wait after the last renewal that they saw. In whole seconds.
  Duration lease_duration = std::chrono::seconds(15);
  /// How long a renewal entitles the leader to act. The rest of `lease_duration` is the time that
  /// its last writes have to arrive.
  Duration renew_deadline = std::chrono::seconds(10);
  /// How often the leader renews, and a standby looks.
  Duration retry_period = std::chrono::seconds(2);
  /// Whether the Lease is given up when the work ends, so that a standby need not wait it out.
  bool release = true;
  /// Told each new holder, this one included, or "" for none. Called on the elector's loop.
  std::function<void(std::string_view identity)> on_new_leader{};
};

/// Throws InvalidArgument if no election could work with these options.
void check_election_options(const LeaderElectionOptions& options);

/// One candidate for a Lease, which it can share with client-go's. It needs `get`, `watch`,
/// `create` and `update` on `leases`, and runs on its client's loop. Its tasks keep what they need
/// alive. All calls but `lead` and `run` are safe from any thread.
class LeaderElector {
 public:
  /// Throws InvalidArgument if no election could work with these options. Nothing is sent yet.
  LeaderElector(const Client& client, LeaderElectionOptions options);

  /// Waits to be elected, and runs `work`. However that ends, also by cancellation, the Lease is
  /// renewed until it has, and then released.
  ///
  /// If the Lease is lost, `work` is cancelled, and once it has ended NotLeader is thrown. Call
  /// this again to stand for re-election. Failed requests are logged and tried again.
  [[nodiscard]] Task<> lead(Task<> work);
  /// Like `lead`, but after each loss it stands again, and calls `work` anew when it is elected.
  [[nodiscard]] Task<> run(std::function<Task<>()> work);

  /// This candidate's name in the Lease: that of the options, or the one that was made up.
  [[nodiscard]] const std::string& identity() const;
  /// Until then no other candidate can be elected: at most `renew_deadline` after the last
  /// successful renewal was sent. `TimePoint::min()` for a standby.
  [[nodiscard]] TimePoint valid_until() const;
  /// Whether that time is still ahead, also by the calendar clock, which goes on while a machine is
  /// suspended.
  [[nodiscard]] bool is_leader() const;
  /// A fencing token for outside systems: that of its latest term, which is higher than any earlier
  /// leader's. 0 before the first.
  [[nodiscard]] std::int64_t epoch() const;
  /// For `ClientOptions::middleware`, on any loop. Unless `is_leader()`, it throws NotLeader in
  /// place of sending a write or opening a WebSocket. It looks again at each retry, and after any
  /// wait for credentials or a connection.
  [[nodiscard]] Middleware write_fence() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace kubeloop
