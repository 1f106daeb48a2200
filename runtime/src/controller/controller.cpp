#include "controller/controller.hpp"

#include <algorithm>
#include <kubeloop/loop/task_group.hpp>

namespace kubeloop::detail {
namespace {

/// How long a start waits for another cluster. Keys that need it wait on after that.
constexpr Duration other_cluster_patience = std::chrono::seconds(2);

std::vector<std::shared_ptr<const Declaration>> declarations_of(const ControllerParts& parts) {
  std::vector<std::shared_ptr<const Declaration>> declarations;
  declarations.reserve(parts.instances.size());
  for (const ReconcilerInstance& instance : parts.instances) {
    declarations.push_back(instance.declaration);
  }
  return declarations;
}

}  // namespace

Controller::Controller(ControllerParts parts, const ControllerSite& site)
    : parts_(std::move(parts)),
      loop_(site.loop),
      log_(site.reach.own().log().with({{"controller", parts_.declaration().name}})),
      share_(site.share),
      hand_over_grace_(site.hand_over_grace),
      bindings_(std::make_shared<Bindings>(
          declarations_of(parts_), parts_.instances.front().reconciler, site.reach, site.binding)) {
  std::vector<KeyRecipient*> recipients;
  std::vector<std::weak_ptr<Mailbox>> mailboxes;
  for (std::size_t index = 0; index < parts_.instances.size(); ++index) {
    const Seat& seat = seats_.emplace_back(make_seat(index, site));
    recipients.push_back(index == 0 ? static_cast<KeyRecipient*>(seat.worker.get())
                                    : seat.mailbox.get());
    mailboxes.push_back(seat.mailbox);
  }
  router_ = std::make_unique<Router>(parts_.declaration(), *bindings_, share_.get(),
                                     std::move(recipients), log_);
  bindings_->follow_health(*router_);

  const auto deliver = [mailboxes, share = share_](const ObjectKey& key) {
    if (share && share->keep_for_later(key)) return;
    if (const auto mailbox = mailboxes[loop_of(key, mailboxes.size())].lock()) {
      mailbox->trigger(key, {.cause = Trigger::Cause::external}, 0);
    }
  };
  if (share_) {
    on_holdings_ = share_->holdings().on_change([this] { follow_holdings(); });
    follow_holdings();
  } else {
    for (const ObjectKey& key : parts_.declaration().initial_keys) deliver(key);
  }
  parts_.inbox->open(deliver);
}

Controller::~Controller() { parts_.inbox->close(); }

Controller::Seat Controller::make_seat(std::size_t index, const ControllerSite& site) const {
  SideLoop* side_loop = index == 0 ? nullptr : site.side_loops.at(index - 1);
  const Loop& loop = side_loop == nullptr ? loop_ : side_loop->loop();
  const ReconcilerInstance& instance = parts_.instances[index];
  std::map<std::string, Client> clients;
  for (const auto& [name, cluster] : site.reach.all()) {
    clients.emplace(name, cluster->client(loop, instance.declaration->field_managers.current,
                                          ClusterRuntime::Writes::fenced));
  }
  auto worker = std::make_shared<Worker>(
      Equipment{loop, log_, instance, site.role, bindings_, std::move(clients),
                std::make_shared<AppConnections>(loop, site.hooks.reach_app,
                                                 instance.declaration->metrics,
                                                 instance.declaration->name),
                site.share, site.epoch},
      index, parts_.probe, site.hooks);
  auto mailbox = std::make_shared<Mailbox>(loop, *worker);
  return {std::move(worker), std::move(mailbox), side_loop};
}

const std::string& Controller::near_cluster() const {
  const Binding* primary = bindings_->primary();
  return primary != nullptr ? primary->cluster() : bindings_->reach().own().name();
}

Task<> Controller::wait_for_caches() {
  const TimePoint patience_ends = loop_.after(other_cluster_patience);
  const std::string& near = near_cluster();
  for (const auto& binding : BindingList(bindings_->all())) {
    const TimePoint limit = binding->cluster() == near ? TimePoint::max() : patience_ends;
    while (!stopped_ && !binding->has_answered() && loop_.now() < limit) {
      co_await health().wait_until(limit);
    }
  }
}

Task<> Controller::run() {
  co_await wait_for_caches();
  if (stopped_) co_return;
  bindings_->follow_changes();
  working_ = true;
  if (!share_) co_return co_await run_workers();
  co_await with_task_group([this](TaskGroup& group) -> Task<> {
    group.spawn(open_buckets());
    co_await run_workers();
    group.cancel();
  });
}

Task<> Controller::run_workers() {
  std::vector<Task<>> workers;
  workers.reserve(seats_.size());
  for (const Seat& seat : seats_) {
    workers.push_back(seat.side_loop == nullptr ? seat.worker->run()
                                                : seat.side_loop->run(seat.worker->run()));
  }
  return run_all(std::move(workers));
}

void Controller::follow_holdings() {
  if (const Share::Stakes closed = share_->close_leaving(); !closed.empty()) {
    for (const Seat& seat : seats_) {
      seat.worker->loop().post(
          [weak = std::weak_ptr(seat.worker), closed, grace = hand_over_grace_] {
            if (const auto worker = weak.lock()) worker->hand_over(closed, grace);
          });
    }
  }
  bindings_->catch_up(share_->unopened_gain());
  health().notify_all();
}

Task<> Controller::open_buckets() {
  for (;; co_await health().wait()) {
    const std::uint64_t gain = share_->unopened_gain();
    // A key that reads any other cache waits there.
    const bool is_ready = gain != 0 && std::ranges::all_of(bindings_->all(), [&](const auto& each) {
                            return each->cluster() != near_cluster() ||
                                   bindings_->was_added(*each) || each->has_answered(gain);
                          });
    if (!is_ready) continue;
    const Share::Opened opened = share_->open();
    router_->replay(opened.buckets);
    for (const ObjectKey& key : opened.keys) parts_.inbox->send(key);
  }
}

void Controller::stop(Duration grace) {
  stopped_ = true;
  health().notify_all();
  for (const Seat& seat : seats_) {
    seat.worker->loop().post([weak = std::weak_ptr(seat.worker), grace] {
      if (const auto worker = weak.lock()) worker->stop(grace);
    });
  }
}

bool Controller::can_work() const {
  return bindings_->primary() == nullptr || bindings_->primary()->has_readable_cache();
}

bool Controller::is_idle() const {
  return working_ && (!share_ || share_->unopened_gain() == 0) &&
         std::ranges::all_of(seats_, [](const Seat& seat) { return seat.worker->is_idle(); });
}

}  // namespace kubeloop::detail
