#include "controller/controller.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/quote.hpp"
#include "controller/change_routing.hpp"
#include "controller/controller_probe.hpp"
#include "controller/reconciliation.hpp"
#include "controller/write_tracker.hpp"
#include "loop/children.hpp"

namespace kubeloop::detail {
namespace {

constexpr std::size_t most_triggers = 8;
/// Objects that did not change wait for those that did.
constexpr int unchanged_priority = -100;
/// A relist or a bookmark can move a cache on without any change that would wake a reader.
constexpr Duration own_write_poll = std::chrono::milliseconds(250);

Trigger::Cause cause_of(const RawChange& change) {
  if (change.resync) return Trigger::Cause::resync;
  if (change.before == nullptr) return Trigger::Cause::added;
  return change.after == nullptr ? Trigger::Cause::deleted : Trigger::Cause::updated;
}

}  // namespace

std::size_t Share::index_of(const ObjectKey& key, std::size_t count) {
  std::uint64_t hash = 0xcbf29ce484222325U;  // FNV-1a.
  for (const char letter : key.to_string()) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3U;
  }
  return (hash ^ hash >> 32U) % count;
}

Controller::Controller(ControllerHost& host, Loop loop, ControllerParts parts, const Logger& log)
    : host_(host),
      loop_(std::move(loop)),
      parts_(std::move(parts)),
      log_(log.with({{"controller", declaration().name}})),
      clients_(host.make_clients(loop_, declaration().name,
                                 [this](const std::string& cluster) {
                                   return track_writes(loop_, cluster, parts_.declaration,
                                                       parts_.ledger);
                                 })),
      queue_(loop_) {}

void Controller::open_caches() {
  for (const auto& source : declaration().sources) host_.open_caches(*source);
}

void Controller::attach(const Loop& cache_loop) {
  for (const auto& source : declaration().sources) {
    listen(source, cache_loop.executor() == loop_.executor());
  }
  for (const ObjectKey& key : declaration().initial_keys) {
    if (parts_.share.has(key)) post_trigger(key);
  }
}

void Controller::listen(const std::shared_ptr<SourceSpec>& source, bool same_loop) {
  for (const SourceSpec::Cache& cache : source->caches) {
    handlers_.push_back(
        cache.informer->add_handler([this, source, same_loop](const RawChange& change) {
          if (same_loop) return on_change(*source, change);
          // Predicates and mappers belong to the reconciler, so they run on its thread.
          loop_.post([weak = weak_from_this(), source, change] {
            if (const auto self = weak.lock()) self->on_change(*source, change);
          });
        }));
  }
}

void Controller::on_change(const SourceSpec& source, const RawChange& change) {
  caches_changed_.notify_all();
  const CacheEntry& entry = change.entry();
  if (change.after == nullptr) settled_applies_.erase(std::string(entry.uid()));
  const auto report = [&](const std::exception& error) {
    log_.error("a predicate or mapper failed", {{"kind", source.view.resource.kind},
                                                {"object", entry.key().to_string()},
                                                {"error", error.what()}});
  };
  for (const ObjectKey& key : keys_triggered_by(declaration(), source, change, report)) {
    if (!parts_.share.has(key)) continue;
    Trigger reason{
        .cause = cause_of(change), .kind = source.view.resource.kind, .key = entry.key()};
    if (reason.cause == Trigger::Cause::updated) {
      reason.detail_states = {source.view.table, change.before, change.after};
    }
    trigger(key, std::move(reason), change.initial || change.resync ? unchanged_priority : 0);
  }
}

void Controller::post_trigger(const ObjectKey& key) {
  loop_.post([weak = weak_from_this(), key] {
    if (const auto self = weak.lock()) self->trigger(key, {.cause = Trigger::Cause::external}, 0);
  });
}

bool Controller::is_echo(const KeyState& state, const ObjectKey& key, const Trigger& reason) const {
  if (state.echoes.empty() || reason.cause != Trigger::Cause::updated || reason.key != key ||
      reason.kind != declaration().primary->view.resource.kind) {
    return false;
  }
  // A relist may bring a change of the spec along with the write.
  const auto& [table, before, after] = reason.detail_states;
  return before->generation() == after->generation() &&
         std::ranges::find(state.echoes, after->resource_version()) != state.echoes.end();
}

void Controller::trigger(const ObjectKey& key, Trigger reason, int priority) {
  if (queue_.is_shut_down()) return;
  auto& entry = *keys_.try_emplace(key).first;
  KeyState& state = entry.second;
  if (is_echo(state, key, reason)) {
    const bool last = reason.detail_states.after->resource_version() == state.echoes.back();
    if (last && !state.running && !state.scheduled && state.triggers.empty()) keys_.erase(key);
    return;
  }
  if (state.triggers.size() < most_triggers) state.triggers.push_back(std::move(reason));
  if (state.running) {
    state.deferred_priority = std::max(priority, state.deferred_priority.value_or(priority));
  } else {
    enqueue(entry, priority);
  }
}

void Controller::enqueue(Keys::value_type& entry, int priority, Duration delay) {
  if (queue_.is_shut_down()) return;
  auto& [key, state] = entry;
  queue_.add_after(key, delay, priority);
  parts_.probe->queue().added(state.record, key, priority, loop_.after(delay));
}

Task<> Controller::run() {
  const std::shared_ptr<Controller> alive = shared_from_this();
  const auto leave = [](Controller* self) {
    self->group_ = nullptr;
    self->grace_over_ = {};
  };
  const std::unique_ptr<Controller, decltype(leave)> in_group(this, leave);
  const auto group = std::make_shared<Children>(loop_.executor());
  group->spawn(dispatch(*group));
  co_await group->join(Children::OnCancel::pass_on);
  const auto state = co_await boost::asio::this_coro::cancellation_state;
  if (state.cancelled() != boost::asio::cancellation_type::none) throw_cancelled();
}

void Controller::stop(Duration grace) {
  loop_.post([weak = weak_from_this(), grace] {
    const auto self = weak.lock();
    if (!self) return;
    self->queue_.shut_down();
    self->parts_.probe->queue().dropped();
    if (self->group_ == nullptr) return;
    self->grace_over_ =
        self->loop_.call_at(self->loop_.after(grace), [group = self->group_] { group->cancel(); });
  });
}

Task<> Controller::dispatch(Children& group) {
  group_ = &group;
  while (true) {
    while (std::cmp_greater_equal(queue_.running(), declaration().concurrency)) {
      co_await slot_freed_.wait();
    }
    std::optional<WorkQueue<ObjectKey>::Item> item = co_await queue_.get();
    if (!item) co_return;
    Executor executor = parts_.probe->executor_for(loop_, parts_.share.index, item->key());
    group.spawn(work(std::move(*item)), std::move(executor));
  }
}

Task<> Controller::work(WorkQueue<ObjectKey>::Item item) {
  // The dispatcher wakes only after this frame, and so the item, is gone.
  const auto wake = [](Signal* signal) { signal->notify_all(); };
  const std::unique_ptr<Signal, decltype(wake)> slot(&slot_freed_, wake);
  const WorkQueue<ObjectKey>::Item held = std::move(item);
  const ObjectKey& key = held.key();
  keys_[key].running = true;
  co_await host_.admit();

  KeyState& state = keys_[key];
  if (state.triggers.empty() && state.scheduled)
    state.triggers.push_back({.cause = *state.scheduled});
  Reconciliation run(*this, key, std::exchange(state.triggers, {}), queue_.retries(key));
  state.deferred_priority.reset();
  const ReconcileReport report =
      co_await parts_.probe->measure(loop_, key, state.record, run.perform());
  reschedule(report, run.echoes(), held.priority());
  host_.reconciled(report);
}

void Controller::reschedule(const ReconcileReport& report, std::vector<std::string> echoes,
                            int priority) {
  using enum ReconcileReport::Outcome;
  const ObjectKey& key = report.key;
  auto& entry = *keys_.try_emplace(key).first;
  KeyState& state = entry.second;
  state.running = false;
  state.scheduled.reset();
  // Those of the reconcile before have come, since this one waited for its own writes.
  state.echoes = std::move(echoes);

  if (report.outcome == error || report.outcome == timeout) {
    state.scheduled = Trigger::Cause::retry;
    // Were early runs counted, a busy object would reach the longest wait in a short outage.
    if (queue_.retries(key) > 0 && loop_.now() >= state.retry_at) ++state.backoffs;
    const Duration delay =
        report.delay ? *report.delay : declaration().backoff(state.backoffs, loop_.now());
    state.retry_at = loop_.after(delay);
    queue_.retry_after(key, delay, priority);
    enqueue(entry, priority, delay);
  } else {
    queue_.forget(key);
    state.backoffs = 0;
  }
  if (report.outcome == after) {
    state.scheduled = Trigger::Cause::timer;
    enqueue(entry, priority, report.delay.value_or(Duration::zero()));
  }

  // A full list may have dropped a trigger that is no echo.
  const bool overflowed = state.triggers.size() == most_triggers;
  const std::size_t heard = std::erase_if(
      state.triggers, [&](const Trigger& reason) { return is_echo(state, key, reason); });
  if (heard == state.echoes.size()) state.echoes.clear();
  const std::optional<int> deferred = std::exchange(state.deferred_priority, std::nullopt);
  if (deferred && (overflowed || !state.triggers.empty())) {
    enqueue(entry, *deferred);
  } else if (!state.scheduled && state.echoes.empty()) {
    keys_.erase(keys_.find(key));
  }
}

bool Controller::is_idle() const {
  return queue_.size() == 0 && queue_.running() == 0 && queue_.backing_off() == 0;
}

const Client& Controller::client(const std::string& cluster) const {
  const auto found = clients_.find(cluster);
  if (found == clients_.end()) {
    throw InvalidArgument("there is no cluster " + quote(cluster) +
                          ". Add it with Manager::add_cluster.");
  }
  return found->second;
}

ResourceAccess Controller::access(const ViewSpec& view) const {
  return {client(view.cluster), view.resource, *view.table, ""};
}

Task<> Controller::wait_for_own_writes(const SourceSpec& source, const ObjectKey* key) {
  if (!declaration().reads_own_writes) co_return;
  WriteLedger& ledger = *parts_.ledger;
  std::vector<std::pair<const InformerCore*, WriteLedger::Ticket>> tickets;
  tickets.reserve(source.caches.size());
  for (const SourceSpec::Cache& cache : source.caches) {
    tickets.emplace_back(cache.informer.get(), ledger.last_ticket(*cache.informer, key));
  }
  const TimePoint deadline = loop_.after(own_write_wait);
  for (const auto& [cache, ticket] : tickets) {
    while (!ledger.is_met(*cache, ticket, loop_.now())) {
      if (loop_.now() >= deadline) {
        throw TimeoutError(fmt::format(
            "the cache of {} does not show this controller's own writes after {} s",
            source.view.resource.qualified_plural(), own_write_wait / std::chrono::seconds(1)));
      }
      co_await caches_changed_.wait_until(loop_.after(own_write_poll));
    }
  }
}

Task<> Controller::add_watches(std::string name, std::function<void(Setup&)> declare) {
  if (parts_.share.count > 1) {
    throw InvalidArgument("a controller that runs on several loops cannot add watches at run time");
  }
  if (!added_watches_.contains(name)) {
    // On a copy, so that a mistake leaves nothing half declared, and no other setting changes.
    Declaration wider = declaration();
    Setup setup(wider);
    declare(setup);
    const std::vector added(wider.sources.begin() + std::ssize(declaration().sources),
                            wider.sources.end());
    for (const auto& source : added) host_.open_caches(*source);
    parts_.declaration->sources = std::move(wider.sources);
    for (const auto& source : added) listen(source, true);
    added_watches_[name] = added;
  }
  co_await host_.wait_for_sync(added_watches_[name]);
}

}  // namespace kubeloop::detail
