#include "controller/worker.hpp"

#include <boost/scope_exit.hpp>

#include "controller/reconcile_span.hpp"
#include "controller/reconciliation.hpp"
#include "loop/children.hpp"

namespace kubeloop::detail {

Worker::Worker(Equipment equipment, std::size_t index, std::shared_ptr<ControllerProbe> probe,
               ControllerHooks hooks)
    : place_(std::move(equipment)),
      index_(index),
      probe_(std::move(probe)),
      hooks_(std::move(hooks)),
      scheduler_(place_.declaration().backoff),
      queue_(loop()),
      hang_watch_(loop(), *probe_),
      tasks_(place_, {.trigger = [this](const ObjectKey& key,
                                        Trigger reason) { trigger(key, std::move(reason), 0); },
                      .executor_for =
                          [this](const ObjectKey& key) {
                            return probe_->executor_for(loop(), index_, key);
                          },
                      .ended =
                          [this](const ObjectKey& key) {
                            if (departures_) departures_->ended(key);
                          }}) {
  if (!place_.share) return;
  departures_.emplace(loop(), *place_.share, place_.declaration(), place_.log,
                      Departures::Links{std::bind_front(&ObjectTasks::keys, &tasks_),
                                        std::bind_front(&Worker::forget_where, this)});
}

void Worker::trigger(const ObjectKey& key, Trigger reason, int priority) {
  if (queue_.is_shut_down()) return;
  if (reason.detail_debounce != Debounce()) {
    scheduler_.debounced(key, std::move(reason), loop().now());
    release_debounced();
  } else if (scheduler_.triggered(key, std::move(reason), priority)) {
    enqueue({key, priority});
  }
}

void Worker::caches_changed(CacheNews news) {
  place_.caches_changed.notify_all();
  tasks_.caches_changed();
  if (news != CacheNews::health) return;
  for (const KeyScheduler::Order& order : scheduler_.caches_changed()) enqueue(order);
}

void Worker::enqueue(const KeyScheduler::Order& order) {
  if (queue_.is_shut_down()) return;
  queue_.add_after(order.key, order.delay, order.priority);
  auto& [key, record] = *records_.try_emplace(order.key).first;
  probe_->queue().added(record, key, order.priority, loop().after(order.delay));
}

void Worker::release_retries() {
  for (const KeyScheduler::Order& order : scheduler_.release_retries(loop().now())) enqueue(order);
  if (const std::optional<TimePoint> next = scheduler_.next_release(loop().now())) {
    next_release_ = loop().call_at(*next, [this] { release_retries(); });
  }
}

void Worker::release_debounced() {
  for (const KeyScheduler::Order& order : scheduler_.release_debounced(loop().now()))
    enqueue(order);
  const TimePoint next = scheduler_.next_debounce_end().value_or(TimePoint::max());
  // Most changes only put an end off, and an alarm that comes too early sets the next.
  if (next >= debounce_alarm_at_) return;
  debounce_alarm_at_ = next;
  debounce_over_ = loop().call_at(next, [this] {
    debounce_alarm_at_ = TimePoint::max();
    release_debounced();
  });
}

Task<> Worker::run() {
  BOOST_SCOPE_EXIT_ALL(&) {
    group_ = nullptr;
    grace_over_ = {};
    next_release_ = {};
    debounce_over_ = {};
    tasks_.stop();
    if (departures_) departures_->review();
    place_.apps->close();
  };
  const auto group = std::make_shared<Children>(loop().executor());
  group->spawn(dispatch(*group));
  co_await group->join([&] {
    group->cancel();
    hang_watch_.expect_ends();
  });
  const auto state = co_await boost::asio::this_coro::cancellation_state;
  if (state.cancelled() != boost::asio::cancellation_type::none) throw_cancelled();
}

void Worker::stop(Duration grace) {
  queue_.shut_down();
  probe_->queue().dropped();
  tasks_.stop();
  if (group_ == nullptr) return;
  grace_over_ = loop().call_at(loop().after(grace), [this] {
    group_->cancel();
    hang_watch_.expect_ends();
  });
}

void Worker::hand_over(const Share::Stakes& closed, Duration grace) {
  if (!departures_) return;
  departures_->add(closed, grace);
  tasks_.stop_where(
      [&](const ObjectKey& key) { return closed.contains(place_.share->bucket_of(key)); });
}

// What the queue has of them is dropped when it comes up.
void Worker::forget_where(const Departures::HasLeft& has_left) {
  scheduler_.forget_where(has_left);
  place_.lost_creates.forget_where(has_left);
  std::erase_if(records_, [&](const auto& record) { return has_left(record.first); });
}

Task<std::shared_ptr<BucketHold>> Worker::wait_for_hold(const ObjectKey& key) {
  while (true) {
    std::shared_ptr<BucketHold> hold = place_.share->hold_for(key);
    if (!hold) {
      scheduler_.forget(key);
      records_.erase(key);
    }
    if (!hold || hold->is_valid(loop())) co_return hold;
    // Either the Lease is lost, and this is cancelled, or the calendar clock has jumped.
    co_await sleep_for(std::chrono::milliseconds(100));
  }
}

Task<> Worker::dispatch(Children& group) {
  group_ = &group;
  tasks_.begin(group);
  while (true) {
    while (std::cmp_greater_equal(queue_.running(), place_.declaration().concurrency)) {
      co_await slot_freed_.wait();
    }
    std::optional<Queue::Item> item = co_await queue_.get();
    if (!item) co_return;
    scheduler_.taken(item->key());
    Executor executor =
        hooks_.executor ? hooks_.executor(place_.declaration().name, probe_->cluster(), item->key())
                        : probe_->executor_for(loop(), index_, item->key());
    const auto visit = departures_ ? departures_->begin(item->key()) : nullptr;
    const TaskHandle task = group.spawn(work(std::move(*item), visit), std::move(executor));
    if (visit) visit->task = task;
  }
}

Task<> Worker::work(Queue::Item item, std::shared_ptr<Departures::Visit> visit) {
  // The dispatcher wakes only after this frame, and so the item, is gone.
  BOOST_SCOPE_EXIT_ALL(&) { slot_freed_.notify_all(); };
  const Queue::Item held = std::move(item);
  const ObjectKey& key = held.key();
  if (hooks_.admit) co_await hooks_.admit();
  std::shared_ptr<BucketHold> hold;
  if (visit) hold = co_await wait_for_hold(key);
  if (visit && !hold) co_return;

  std::optional<KeyScheduler::Start> start = scheduler_.start(key, held.priority(), loop().now());
  if (!start) co_return release_retries();
  const HangWatch::Turn turn(hang_watch_, key);
  Reconciliation run(place_, key, std::move(start->triggers), start->retries, std::move(hold));
  const std::shared_ptr<void> watched = hooks_.began ? hooks_.began(run.scope().epoch()) : nullptr;
  if (departures_) departures_->remember(key);
  auto& [recorded_key, record] = *records_.try_emplace(key).first;
  Task<ReconcileReport> reconcile =
      probe_->tracer()
          ? perform_traced(probe_->tracer(), run, probe_->queue().due_since(record, loop().now()))
          : run.perform();
  const ReconcileReport report =
      co_await probe_->measure(loop(), recorded_key, record, std::move(reconcile));

  if (departures_ && report.outcome == ReconcileReport::Outcome::done &&
      place_.declaration().primary && !run.object().exists()) {
    departures_->forget(key);
  }
  const KeyScheduler::Orders orders = scheduler_.finished(report, loop().now());
  if (orders.empty()) records_.erase(key);
  for (const KeyScheduler::Order& order : orders) enqueue(order);
  release_retries();
  if (hooks_.reconciled && report.outcome != ReconcileReport::Outcome::parked) {
    hooks_.reconciled(report);
  }
}

bool Worker::is_idle() const {
  return queue_.size() == 0 && queue_.running() == 0 && !scheduler_.owes_work() &&
         !tasks_.is_starting();
}

}  // namespace kubeloop::detail
