#include "controller/key_scheduler.hpp"

#include <algorithm>

#include "controller/binding.hpp"
#include "controller/mailbox.hpp"

namespace kubeloop::detail {
namespace {

/// A write that triggers nothing leaves an echo that never comes.
constexpr Duration echo_memory = std::chrono::minutes(1);

/// False if the list is full.
bool add_trigger(std::vector<Trigger>& triggers, Trigger reason) {
  if (triggers.size() >= most_triggers) return false;
  triggers.push_back(std::move(reason));
  return true;
}

}  // namespace

void KeyScheduler::set_wait(KeyState& state, Wait wait) {
  const auto is_owed = [](Wait kind) { return kind != Wait::nothing && kind != Wait::timer; };
  if (is_owed(state.wait)) --owed_;
  if (is_owed(wait)) ++owed_;
  state.wait = wait;
}

bool KeyScheduler::triggered(const ObjectKey& key, Trigger reason, int priority) {
  KeyState& state = keys_[key];
  if (take_echo(state.echoes, reason)) {
    drop_if_blank(key);
    return false;
  }
  if (!add_trigger(state.triggers, std::move(reason))) state.overflowed = true;
  if (!state.running) return true;
  state.deferred_priority = std::max(priority, state.deferred_priority.value_or(priority));
  return false;
}

void KeyScheduler::debounced(const ObjectKey& key, Trigger reason, TimePoint now) {
  const auto known = keys_.find(key);
  if (known != keys_.end() && take_echo(known->second.echoes, reason)) return drop_if_blank(key);
  Held& held = held_[key];
  const auto same = std::ranges::find(held.bursts, reason.detail_debounce, &Burst::debounce);
  if (same == held.bursts.end()) {
    held.bursts.push_back({reason.detail_debounce, now, now});
  } else {
    same->last = now;
  }
  if (!add_trigger(held.triggers, std::move(reason))) held.overflowed = true;
  hold_ends_.erase({held.end, key});
  held.end = TimePoint::max();
  for (const auto& [debounce, first, last] : held.bursts) {
    held.end = std::min({held.end, last + debounce.quiet, first + debounce.longest});
  }
  hold_ends_.emplace(held.end, key);
}

void KeyScheduler::unhold(const ObjectKey& key, KeyState& state) {
  if (held_.empty()) return;
  auto taken = held_.extract(key);
  if (taken.empty()) return;
  Held& held = taken.mapped();
  hold_ends_.erase({held.end, key});
  if (held.overflowed) state.overflowed = true;
  for (Trigger& reason : held.triggers) {
    if (!add_trigger(state.triggers, std::move(reason))) state.overflowed = true;
  }
}

KeyScheduler::Orders KeyScheduler::release_debounced(TimePoint now) {
  Orders orders;
  while (!hold_ends_.empty() && hold_ends_.begin()->first <= now) {
    const ObjectKey key = hold_ends_.begin()->second;
    KeyState& state = keys_[key];
    unhold(key, state);
    if (state.running) {
      state.deferred_priority = std::max(0, state.deferred_priority.value_or(0));
    } else {
      orders.push_back({key});
    }
  }
  return orders;
}

std::optional<TimePoint> KeyScheduler::next_debounce_end() const {
  return hold_ends_.empty() ? std::nullopt : std::optional(hold_ends_.begin()->first);
}

std::optional<KeyScheduler::Start> KeyScheduler::start(const ObjectKey& key, int priority,
                                                       TimePoint now) {
  KeyState& state = keys_[key];
  state.priority = priority;
  if (state.triggers.empty()) {
    if (state.wait == Wait::backoff && (!over_budget_.empty() || !spend_retry(now))) {
      state.running = false;
      set_wait(state, Wait::budget);
      over_budget_.push_back(key);
      return std::nullopt;
    }
    const bool timer = state.wait == Wait::timer;
    state.triggers.push_back({.cause = timer ? Trigger::Cause::timer : Trigger::Cause::retry});
  }
  unhold(key, state);
  set_wait(state, Wait::nothing);
  depend_on_caches_.erase(key);
  state.running = true;
  state.overflowed = false;
  state.deferred_priority.reset();
  state.cache_changes_seen = cache_changes_;
  return Start{std::exchange(state.triggers, {}), state.retries};
}

std::optional<Duration> KeyScheduler::plan_next(KeyState& state, const ReconcileReport& report,
                                                TimePoint now) {
  using enum ReconcileReport::Outcome;
  if (report.outcome == parked) {
    set_wait(state, Wait::cache);
    // By then the cache has loaded, or its trouble is worth telling.
    return cache_patience;
  }
  if (report.outcome == error || report.outcome == timeout) {
    // Were early runs counted, a busy object would reach the longest wait in a short outage.
    if (state.retries++ > 0 && now >= state.retry_at) ++state.backoffs;
    const Duration delay =
        std::max(report.delay ? *report.delay : backoff_(state.backoffs, now), report.least_delay);
    state.retry_at = delay < TimePoint::max() - now ? now + delay : TimePoint::max();
    set_wait(state, Wait::backoff);
    return delay;
  }
  if (state.retries > 0 && !over_budget_.empty()) retry_credits_ += 2;
  state.retries = state.backoffs = 0;
  if (report.outcome != after) return std::nullopt;
  set_wait(state, Wait::timer);
  return report.delay.value_or(Duration::zero());
}

KeyScheduler::Orders KeyScheduler::finished(const ReconcileReport& report, TimePoint now) {
  const ObjectKey& key = report.key;
  KeyState& state = keys_[key];
  state.running = false;
  Orders orders;
  if (const std::optional<Duration> delay = plan_next(state, report, now)) {
    orders.push_back({key, state.priority, *delay});
  }

  state.echoes = await_echoes(report.echoes);
  const auto is_echo = [&state](const Trigger& reason) { return take_echo(state.echoes, reason); };
  std::erase_if(state.triggers, is_echo);
  if (const auto held = held_.find(key); held != held_.end()) {
    std::erase_if(held->second.triggers, is_echo);
    if (held->second.triggers.empty() && !held->second.overflowed) unhold(key, state);
  }
  if (!state.echoes.empty()) {
    state.echoes_end = now + echo_memory;
    listening_.emplace_back(state.echoes_end, key);
  }
  if (report.depends_on_caches && state.cache_changes_seen != cache_changes_) {
    state.triggers.push_back({.cause = Trigger::Cause::retry});
  } else if (report.depends_on_caches) {
    depend_on_caches_.insert(key);
  }
  if (state.overflowed || !state.triggers.empty()) {
    orders.push_back({key, state.deferred_priority.value_or(state.priority)});
  }
  drop_if_blank(key);
  expire_echoes(now);
  return orders;
}

KeyScheduler::Orders KeyScheduler::caches_changed() {
  ++cache_changes_;
  Orders orders;
  for (const ObjectKey& key : std::exchange(depend_on_caches_, {})) {
    if (triggered(key, {.cause = Trigger::Cause::retry}, 0)) {
      orders.push_back({key, keys_[key].priority});
    }
  }
  return orders;
}

void KeyScheduler::forget(const ObjectKey& key) {
  KeyState& state = keys_[key];
  unhold(key, state);
  set_wait(state, Wait::nothing);
  depend_on_caches_.erase(key);
  keys_.erase(key);
}

void KeyScheduler::forget_where(const std::function<bool(const ObjectKey&)>& has_left) {
  std::vector<ObjectKey> known(depend_on_caches_.begin(), depend_on_caches_.end());
  for (const auto& [key, state] : keys_) known.push_back(key);
  for (const auto& [key, held] : held_) known.push_back(key);
  for (const ObjectKey& key : known) {
    if (has_left(key)) forget(key);
  }
}

bool KeyScheduler::spend_retry(TimePoint now) {
  if (retry_credits_ > 0) {
    --retry_credits_;
    return true;
  }
  TokenBucket spent = retry_budget_;
  if (spent.reserve(now) > Duration::zero()) return false;
  retry_budget_ = spent;
  return true;
}

KeyScheduler::Orders KeyScheduler::release_retries(TimePoint now) {
  Orders orders;
  for (; !over_budget_.empty(); over_budget_.pop_front()) {
    // A change may have run it meanwhile.
    const auto found = keys_.find(over_budget_.front());
    if (found == keys_.end() || found->second.wait != Wait::budget) continue;
    if (!spend_retry(now)) return orders;
    set_wait(found->second, Wait::released);
    orders.push_back({found->first, found->second.priority});
  }
  retry_credits_ = 0;
  return orders;
}

std::optional<TimePoint> KeyScheduler::next_release(TimePoint now) const {
  if (over_budget_.empty()) return std::nullopt;
  return now + TokenBucket(retry_budget_).reserve(now);
}

void KeyScheduler::drop_if_blank(const ObjectKey& key) {
  const auto found = keys_.find(key);
  const KeyState& state = found->second;
  if (!state.running && state.wait == Wait::nothing && state.triggers.empty() &&
      !state.overflowed && state.echoes.empty()) {
    keys_.erase(found);
  }
}

void KeyScheduler::expire_echoes(TimePoint now) {
  for (; !listening_.empty(); listening_.pop_front()) {
    const auto& [end, key] = listening_.front();
    const auto found = keys_.find(key);
    if (found == keys_.end() || found->second.echoes.empty() || found->second.echoes_end != end) {
      continue;
    }
    if (end > now) return;
    found->second.echoes.clear();
    drop_if_blank(key);
  }
}

}  // namespace kubeloop::detail
