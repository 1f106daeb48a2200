#pragma once

#include "shard/roll_call.hpp"
#include "shard/shard_gate.hpp"

namespace kubeloop::detail {

/// Throws InvalidArgument if the Leases of shards cannot be named after this one.
void check_shard_name(const std::string& name);

/// The requests for the Leases of one operator's shards: NAME is the gate, NAME-shards the table,
/// and NAME-shard-ID that of a member. None is retried. Use it on its client's loop.
class ShardLeases {
 public:
  using Lease = ShardGate::Lease;

  /// The options are checked, and have their namespace and identity.
  ShardLeases(const Client& client, LeaderElectionOptions options);

  [[nodiscard]] std::string table_name() const { return options_.name + "-shards"; }
  [[nodiscard]] std::string member_name(const std::string& id) const;
  [[nodiscard]] Duration timeout() const { return call_.timeout.value_or(forever); }

  /// Null if there is none.
  Task<Ref<Lease>> find(const std::string& name) const;
  /// Creates one that has no resourceVersion. Null if it had changed since it was read.
  Task<Ref<Lease>> store(Lease lease) const;
  /// Null if there is none, or a test in the patch fails.
  Task<Ref<Lease>> patch(std::string name, Patch patch) const;

  /// Does nothing if it exists.
  Task<> create_member(std::string id) const;
  /// That of the member `ward`, or all.
  Task<RollCall::Versions> find_members(std::string ward) const;
  /// False if it is gone, or is no longer at `version` where that is given.
  Task<bool> remove_member(std::string id, std::string version) const;

  /// The table's Lease, or null. If that is still `known`, which may be null, it is not sent again.
  Task<Ref<Lease>> find_table(Ref<Lease> known) const;
  /// Throws DecodeError.
  [[nodiscard]] static ShardTable table_in(const Lease& lease);
  /// `read` is null if there was no such Lease.
  [[nodiscard]] Lease with_table(const Lease* read, const ShardTable& table) const;
  Task<WatchStream<Lease>> watch_table(Duration duration) const;

  /// With the remedy, if it is a denial.
  [[nodiscard]] std::string explain(const Error& error) const;

 private:
  LeaderElectionOptions options_;
  ResourceClient<Lease> leases_;
  CallOptions call_;
};

}  // namespace kubeloop::detail
