#include "manager/operation.hpp"

#include <algorithm>

#include <boost/scope_exit.hpp>

#include "manager/rights_hold.hpp"
#include "manager/webhook_host.hpp"
#include "observe/current_span.hpp"

namespace kubeloop::detail {

Operation::Operation(ManagerCore& core, Loop loop)
    : core_(core),
      loop_(std::move(loop)),
      ownership_(make_ownership(core, loop_, [this](double part) { resize_caches(part); })),
      clusters_(loop_, {.operator_name = core.options.name,
                        .instance = ownership_->identity(),
                        .client = core.options.client,
                        .fence = ownership_->fence(),
                        .log = core.options.log}) {
  for (const auto& [name, address] : core.clusters) clusters_.add(name, address, core.metrics);
  core.current = this;
}

Operation::~Operation() {
  core_.current = nullptr;
  side_loops_.stop();
}

Task<> Operation::run() {
  BOOST_SCOPE_EXIT_ALL(this) { background_ = nullptr; };
  co_await with_task_group([this](TaskGroup& background) { return serve(background); });
}

void Operation::abort() {
  stopping_ = true;
  if (background_ != nullptr) background_->cancel();
}

void Operation::stop(Duration grace) {
  if (!stopping_) core_.options.log.info("stopping");
  stopping_ = true;
  changed_.notify_all();
  if (webhooks_) webhooks_->stop();
  for (const auto& controller : controllers_) controller->stop(grace);
  fleet_.stop(grace);
  ownership_->begin_to_stop();
}

Task<> Operation::serve(TaskGroup& background) {
  if (stopping_) co_return;
  background_ = &background;
  for (const Declaration* declaration : core_.declarations()) placement_.check_reach(*declaration);
  for (const ControllerParts& parts : core_.controllers) {
    controllers_.push_back(placement_.place(parts, clusters_.home()));
  }
  webhooks_ = open_webhooks(core_, loop_, clusters_.home());
  observer_.start();
  background.spawn(wait_for_end());
  if (traces_) background.spawn(traces_->run());
  // A cache may need conversions in order to sync.
  if (webhooks_) background.spawn(webhooks_->run());
  for (const auto& [name, address] : core_.clusters) background.spawn(clusters_.at(name).run());
  for (const TaskPlan& plan : core_.tasks) {
    if (!plan.options.leader_only) background.spawn(run_task(plan));
  }

  // A replica that could do nothing must not take the turn from one that can.
  if (core_.providers.empty()) {
    const Duration limit = webhooks_ ? forever : core_.options.sync_timeout;
    co_await until_stopped(wait_for_some_work(controllers_, clusters_, limit));
  }
  if (!stopping_) co_await ownership_->stand(work_in_turn());
  if (webhooks_) co_await webhooks_->drain(core_.options.shutdown_grace);
  // After the Lease is released, so that no successor waits for this.
  if (traces_) co_await traces_->flush();
  background.cancel();
}

Task<> Operation::work_in_turn() {
  co_await until_stopped(ownership_->wait_for_turn());
  if (stopping_) co_return;
  // A cache may lag behind the last writes of the replica whose turn it was.
  if (ownership_->has_predecessors()) {
    clusters_.for_each([](const ClusterRuntime& cluster) { cluster.caches().list_again(); });
  }
  co_await with_task_group([this](TaskGroup& group) { return work(group); });
  std::vector<Task<>> flushes;
  clusters_.for_each([&](ClusterRuntime& cluster) { flushes.push_back(cluster.flush_events()); });
  co_await run_all(std::move(flushes));
}

Task<> Operation::work(TaskGroup& group) {
  for (const auto& controller : controllers_) group.spawn(controller->run());
  if (fleet_.is_sharded()) group.spawn(fleet_.run());
  if (holdings()) {
    group.spawn(lead_with_extra_bucket());
  } else {
    start_leading(group, nullptr);
  }
  working_ = true;
  core_.options.log.info("started", {{"controllers", core_.declarations().size()}});
  co_await wait_for_end();
}

void Operation::start_leading(TaskGroup& group, const std::shared_ptr<BucketHold>& hold) {
  if (!fleet_.is_sharded()) group.spawn(fleet_.run());
  if (core_.holds_rights) {
    group.spawn(
        until_stopped(hold_rights(controllers_, clusters_.home(), core_.options.namespaces)));
  }
  for (const TaskPlan& plan : core_.tasks) {
    if (plan.options.leader_only) group.spawn(until_stopped(run_task(plan, hold)));
  }
}

// That bucket leaves a replica only when it stops.
Task<> Operation::lead_with_extra_bucket() {
  const HandlerRegistration listener = holdings()->on_change([this] { changed_.notify_all(); });
  while (!stopping_ && !holdings()->stake(extra_bucket)) co_await changed_.wait();
  if (stopping_) co_return;
  const Stake stake = holdings()->stake(extra_bucket);
  co_await with_task_group([&](TaskGroup& group) -> Task<> {
    start_leading(group, hold_of(stake));
    co_return;
  });
}

void Operation::resize_caches(double part) {
  for (const auto& [name, address] : core_.clusters) clusters_.at(name).caches().sift(part);
}

Task<> Operation::run_task(const TaskPlan& plan, std::shared_ptr<BucketHold> hold) {
  using enum ClusterRuntime::Writes;
  co_await wait_for_answers(controllers_);
  if (stopping_) co_return;
  Client client = clusters_.home().own_client(plan.options.leader_only ? fenced : always);
  if (hold) client.detail_scope(hold->fence(), nullptr);
  co_await with_tracer(plan.task(std::move(client)), core_.tracer);
}

Task<> Operation::until_stopped(Task<> task) {
  const auto cancel_at_stop = [this](TaskGroup& group) -> Task<> {
    while (!stopping_) co_await changed_.wait();
    group.cancel();
  };
  co_await with_task_group([&](TaskGroup& group) -> Task<> {
    group.spawn(cancel_at_stop(group));
    co_await std::move(task);
    group.cancel();
  });
}

Task<> Operation::wait_for_end() {
  BOOST_SCOPE_EXIT_ALL(this) {
    if (core_.on_ending) core_.on_ending();
  };
  while (!stopping_) co_await changed_.wait();
}

bool Operation::is_working() const {
  return working_ && std::ranges::all_of(controllers_, &Controller::is_working);
}

bool Operation::is_idle(const std::function<bool(const std::string&)>& is_exempt) const {
  bool idle = working_ && ownership_->is_settled() &&
              std::ranges::all_of(controllers_, &Controller::is_idle) && fleet_.is_idle(is_exempt);
  clusters_.for_each([&](const ClusterRuntime& cluster) {
    idle = idle && (is_exempt(cluster.name()) || cluster.is_idle());
  });
  return idle;
}

}  // namespace kubeloop::detail
