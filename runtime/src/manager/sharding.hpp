#pragma once

#include "loop/side_loop.hpp"
#include "manager/ownership.hpp"
#include "shard/shard_member.hpp"

namespace kubeloop::detail {

class Children;

/// Whether there is any work that replicas could share.
bool allows_shards(const ManagerCore& core);

/// Throws InvalidArgument if shards are on, and there is nothing to share.
void check_shards(const ManagerCore& core);

/// All on which the replicas of one operator must agree, as text. It is the identity under which
/// they hold the leader's Lease, and so a stored format.
std::string shard_settings(const ManagerCore& core);

/// A manager's part in the shards. Its Leases have a loop and a connection of their own, so nothing
/// on the manager's loop can delay a renewal.
class Sharding final : public Ownership {
 public:
  /// `resized` is told what part of all keys the replica has now.
  Sharding(const ManagerCore& core, Loop loop, std::function<void(double)> resized);
  Sharding(const Sharding&) = delete;
  Sharding& operator=(const Sharding&) = delete;
  ~Sharding() override { side_.stop(); }

  Task<> stand(Task<> body) override;
  /// Each controller waits for buckets by itself, and lists again for them.
  Task<> wait_for_turn() override { co_return; }
  void begin_to_stop() override;

  [[nodiscard]] bool has_predecessors() const override { return false; }
  [[nodiscard]] Middleware fence() const override { return Tenure::fence(member_->tenure()); }
  [[nodiscard]] std::string identity() const override { return member_->options().identity; }
  /// Each bucket has its own.
  [[nodiscard]] Epoch epoch() const override { return 0; }
  [[nodiscard]] std::shared_ptr<Holdings> holdings() const override { return holdings_; }
  [[nodiscard]] bool is_settled() const override { return member_->is_settled(); }
  [[nodiscard]] std::string shards_page() const override;

 private:
  void moved(const BucketSet& buckets, const char* direction);
  void tell_member(std::function<void(ShardMember&)> news) const;
  Task<> take_part();
  /// On the Leases' loop.
  Task<> run_member();
  Task<> fail_on_loss();
  Task<> leave(Children& membership);

  const ManagerCore& core_;
  Loop loop_;
  std::function<void(double)> resized_;
  SideLoop side_{loop_};
  std::shared_ptr<ShardMember> member_;
  std::shared_ptr<Holdings> holdings_;
  std::shared_ptr<void> on_scrape_;
  bool is_leaving_ = false;
  bool has_ended_ = false;
  std::exception_ptr failure_;
  Signal changed_;
};

}  // namespace kubeloop::detail
