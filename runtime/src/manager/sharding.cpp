#include "manager/sharding.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <kubeloop/loop/timeout.hpp>

#include <boost/scope_exit.hpp>

#include "loop/children.hpp"
#include "manager/leadership.hpp"
#include "manager/manager_core.hpp"
#include "manager/shard_report.hpp"
#include "manager/stopping.hpp"

namespace kubeloop::detail {

bool allows_shards(const ManagerCore& core) {
  const auto is_sharded = [](const ControllerParts& parts) {
    return parts.declaration().shard_by != ShardBy::nothing;
  };
  return core.shards_fleet() || std::ranges::any_of(core.controllers, is_sharded);
}

void check_shards(const ManagerCore& core) {
  if (!core.options.shard || allows_shards(core)) return;
  throw InvalidArgument(
      "cannot shard: one replica would do all the work. A controller allows shards with "
      "setup.shard_by_key() or setup.shard_by_namespace(), and in a fleet each must. Otherwise use "
      "--leader-elect.");
}

std::string shard_settings(const ManagerCore& core) {
  std::vector<std::string> parts;
  for (const ControllerParts& controller : core.controllers) {
    const Declaration& declaration = controller.declaration();
    if (declaration.shard_by == ShardBy::nothing) continue;
    parts.push_back(declaration.name +
                    (declaration.shard_by == ShardBy::key ? " by key" : " by namespace"));
  }
  std::ranges::sort(parts);
  if (core.shards_fleet()) parts.emplace_back("the fleet by cluster");
  const ManagerOptions& options = core.options;
  if (const auto names = namespaces_of({}, options.namespaces); !names.empty()) {
    parts.push_back(
        fmt::format("namespaces {:016x}", stored_hash(fmt::format("{}", fmt::join(names, ",")))));
  }
  parts.push_back(
      fmt::format("lease {}s", options.election.lease_duration / std::chrono::seconds(1)));
  return fmt::format("shards/v1: {}", fmt::join(parts, ", "));
}

Sharding::Sharding(const ManagerCore& core, Loop loop, std::function<void(double)> resized)
    : core_(core), loop_(std::move(loop)), resized_(std::move(resized)) {
  const auto allot = [this](const Allotment& allotment) {
    loop_.post([weak = std::weak_ptr(holdings_), allotment] {
      if (const auto holdings = weak.lock()) holdings->update(allotment);
    });
  };
  member_ = std::make_shared<ShardMember>(
      election_client(core.options, core.clusters.at(""), side_.loop(), core.metrics),
      election_of(core.options), shard_settings(core), allot);
  const auto released = [this](const BucketSet& buckets) {
    tell_member([buckets](ShardMember& member) { member.let_go(buckets); });
    moved(buckets, "released");
  };
  holdings_ = std::make_shared<Holdings>(
      loop_, member_->tenure(), late_write_margin(core.options),
      Holdings::Hooks{.gained = [this](const BucketSet& buckets) { moved(buckets, "gained"); },
                      .released = released});
  on_scrape_ = core.metrics.on_scrape([this] {
    const bool is_valid = member_->tenure()->holds(loop_);
    show_shards(core_.metrics, member_->options().name, member_->view(),
                is_valid ? holdings_->held() : BucketSet(), holdings_->leaving());
  });
}

void Sharding::moved(const BucketSet& buckets, const char* direction) {
  const BucketSet held = holdings_->held();
  core_.options.log.info(fmt::format("{} buckets", direction),
                         {{"buckets", format_buckets(buckets)}, {"held", held.count()}});
  shard_moves(core_.metrics, direction).add(static_cast<double>(buckets.count()));
  resized_(static_cast<double>(BucketSet(held).reset(extra_bucket).count()) / key_buckets);
}

void Sharding::tell_member(std::function<void(ShardMember&)> news) const {
  side_.loop().post([weak = std::weak_ptr(member_), news = std::move(news)] {
    if (const auto member = weak.lock()) news(*member);
  });
}

void Sharding::begin_to_stop() {
  if (!core_.options.election.release || std::exchange(is_leaving_, true)) return;
  tell_member(&ShardMember::step_back);
  holdings_->retire();
}

Task<> Sharding::stand(Task<> body) {
  // Not a child of the caller, whose cancellation must not end the renewals under `body`.
  const auto membership = std::make_shared<Children>(loop_.executor());
  const auto serve = [&](TaskGroup& group) -> Task<> {
    membership->spawn(take_part());
    const TaskHandle guard = group.spawn(fail_on_loss());
    co_await std::move(body);
    guard.cancel();
  };
  co_await with_cleanup(with_task_group(serve), leave(*membership), forever);
}

Task<> Sharding::take_part() {
  try {
    co_await side_.run(run_member());
  } catch (const std::exception& error) {
    if (is_cancellation(error)) throw;
    failure_ = std::current_exception();
  }
  has_ended_ = true;
  changed_.notify_all();
}

Task<> Sharding::run_member() {
  BOOST_SCOPE_EXIT_ALL(this) {
    if (core_.on_ending) core_.on_ending();
  };
  co_await member_->run();
}

Task<> Sharding::fail_on_loss() {
  while (!failure_) co_await changed_.wait();
  std::rethrow_exception(failure_);
}

Task<> Sharding::leave(Children& membership) {
  // Not sooner, since the last Events need its Lease.
  if (is_leaving_) tell_member(&ShardMember::leave);
  const TimePoint limit =
      loop_.after(late_write_margin(core_.options) + core_.options.election.renew_deadline / 2);
  while (is_leaving_ && !has_ended_ && loop_.now() < limit) co_await changed_.wait_until(limit);
  if (is_leaving_ && (!has_ended_ || failure_)) {
    core_.options.log.warning(
        "cannot leave the shards, so the others must wait until this replica's Lease runs out");
  }
  membership.cancel();
  co_await membership.join(Children::OnCancel::ignore);
}

std::string Sharding::shards_page() const {
  return describe_shards(identity(), shard_settings(core_), member_->view(), holdings_->leaving());
}

}  // namespace kubeloop::detail
