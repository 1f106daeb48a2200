#include <atomic>
#include <kubeloop/cache/reflector.hpp>
#include <kubeloop/loop/task_group.hpp>
#include <kubeloop/loop/timeout.hpp>
#include <kubeloop/object/codec.hpp>

#include "base/quote.hpp"
#include "cache/cache_health.hpp"
#include "cache/entry_maker.hpp"
#include "cache/history_check.hpp"
#include "cache/listed_entries.hpp"
#include "cache/log_budget.hpp"
#include "cache/resource_version.hpp"
#include "cache/thrown_text.hpp"
#include "cache/view_name.hpp"
#include "cache/watch_plan.hpp"
#include "cache/whole_entries.hpp"
#include "client/wire_watch.hpp"

namespace kubeloop::detail {
namespace {

constexpr Duration shortest_watch_request = std::chrono::minutes(5);
/// No Retry-After holds a cache back for longer.
constexpr Duration longest_watch_retry_after = std::chrono::minutes(5);
/// A watch that has had no answer for this long counts as open, so an earlier failure is over.
/// Right after a list the server is known to be there; otherwise connecting may take a while to
/// fail.
constexpr Duration quiet_after_list = std::chrono::seconds(2);
constexpr Duration quiet_after_failure = std::chrono::minutes(1);
/// Packing waits this long after an event, so that its handlers and reconciles come first.
constexpr Duration packing_delay = std::chrono::milliseconds(2);

class WatchListStalled : public Error {
 public:
  WatchListStalled() : Error("the server did not end the initial events of a watch-list") {}
};

class WatchListCutShort : public Error {
 public:
  WatchListCutShort() : Error("a watch-list ended before its initial events did") {}
};

class HistoryRewound : public Error {
 public:
  HistoryRewound() : Error("the server has gone back to an earlier state") {}
};

class HistoryForgotten : public Error {
 public:
  HistoryForgotten() : Error("the server no longer has the state that the cache last saw") {}
};

struct ReflectorOutcome {
  WatchPlan::Ending ending = WatchPlan::Ending::finished;
  WatchFailure failure{};
  Duration retry_after{};
};

WatchPlan::Ending ending_of_refusal(const ApiError& error) {
  using enum WatchPlan::Ending;
  if (error.code() == 404) return missing;
  if (error.is_expired()) return expired;
  if (error.has_cause("ResourceVersionTooLarge")) return too_new;
  return error.is_too_many_requests() ? unavailable : failed;
}

/// Rethrows a cancellation.
ReflectorOutcome outcome_of_failure(const std::exception_ptr& thrown) {
  using enum WatchPlan::Ending;
  try {
    std::rethrow_exception(thrown);
  } catch (const ApiError& error) {
    return {ending_of_refusal(error),
            {error.what(), error.code(), thrown},
            std::min(error.retry_after().value_or(Duration()), longest_watch_retry_after)};
  } catch (const WatchListStalled& error) {
    return {stalled, {error.what(), 0, thrown}};
  } catch (const HistoryRewound& error) {
    return {too_new, {error.what(), 0, thrown}};
  } catch (const HistoryForgotten& error) {
    return {expired, {error.what(), 0, thrown}};
  } catch (const TransportError& error) {
    return {unavailable, {error.what(), 0, thrown}};
  } catch (const TimeoutError& error) {
    return {unavailable, {error.what(), 0, thrown}};
  } catch (const std::exception& error) {
    if (is_cancellation(error)) throw;
    return {failed, {error.what(), 0, thrown}};
  }
}

DeltaType delta_type_of(WatchEventType type) {
  if (type == WatchEventType::added) return DeltaType::added;
  return type == WatchEventType::deleted ? DeltaType::deleted : DeltaType::updated;
}

bool hold_the_same(const TypeTable& table, const CacheEntry& one, const CacheEntry& other) {
  return one.is_readable() && other.is_readable() &&
         encode_json(table, one.detail_object(Reading::scan).get()) ==
             encode_json(table, other.detail_object(Reading::scan).get());
}

}  // namespace

class ReflectorCore::State final : ListSink {
 public:
  State(ResourceAccess access, std::shared_ptr<DeltaQueue> queue, ReflectorOptions options,
        RawTransform transform, std::shared_ptr<EntryStore> filing_for)
      : maker(access.table(), access.resource(), options.decoded_budget, std::move(transform),
              std::move(filing_for)),
        access_(std::move(access)),
        queue_(std::move(queue)),
        options_(std::move(options)),
        name_(view_name(access_, options_.labels, options_.fields)),
        log_(access_.client().options().log.with({{"cache", name_}})),
        health_(log_),
        plan_(options_.listing) {
    if (options_.listing.page_size < 0 || options_.listing.watch_list_patience <= Duration()) {
      throw InvalidArgument("cannot cache " + name_ +
                            ": page_size cannot be negative, and watch_list_patience must be "
                            "positive");
    }
  }

  Task<> run(std::shared_ptr<ReflectorCore> /*keep_alive*/) {
    if (std::exchange(started_, true)) {
      throw InvalidArgument("the reflector of " + name_ + " was already run");
    }
    try {
      while (true) {
        co_await with_task_group([this](TaskGroup& group) -> Task<> {
          attempts_ = group.spawn(keep_trying());
          co_return;
        });
      }
    } catch (...) {
      const Error stopped("the cache of " + name_ + " was stopped, and follows no more changes");
      health_.stopped({.message = stopped.what(), .error = std::make_exception_ptr(stopped)},
                      loop().now());
      throw;
    }
  }

  void list_again() {
    abandoned_ = true;
    health_.await_next_list();
    attempts_.cancel();
  }

  void catch_up(std::uint64_t mark) {
    if (mark <= last_mark_) return;
    last_mark_ = mark;
    abandoned_ = true;
    health_.fall_behind(mark);
    attempts_.cancel();
  }

  void set_sieve(std::function<bool(const CacheEntry&)> sieve) {
    sieve_ = std::move(sieve);
    followed_.is_sieved = true;
  }

  void retry_now() {
    if (std::exchange(backing_off_, false)) retry_wanted_.notify_all();
  }

  [[nodiscard]] bool is_watching() const {
    return watching_since_ || (opening_.unanswered_since && !health_.failing_since());
  }
  [[nodiscard]] std::uint64_t decode_failures() const { return decode_failures_; }
  [[nodiscard]] CacheHealth& health() { return health_; }

  EntryMaker maker;

 private:
  [[nodiscard]] const Loop& loop() const { return access_.client().loop(); }

  /// Until it is cancelled, as `list_again` does.
  Task<> keep_trying() {
    if (std::exchange(abandoned_, false)) plan_.start_afresh();
    while (true) {
      backing_off_ = false;
      const WatchPlan::Verdict verdict = conclude(co_await attempt());
      if (backing_off_) {
        co_await retry_wanted_.wait_until(loop().after(verdict.next.wait));
      } else if (verdict.is_failure || verdict.next.wait == Duration()) {
        co_await yield();
      } else {
        co_await sleep_for(verdict.next.wait);
      }
    }
  }

  Task<ReflectorOutcome> attempt() {
    std::exception_ptr thrown;
    try {
      co_await perform(plan_.step());
    } catch (...) {
      thrown = std::current_exception();
    }
    streamed_ = loop().now() - watching_since_.value_or(loop().now());
    watching_since_.reset();
    opening_ = {};
    restart();
    co_return thrown ? outcome_of_failure(thrown) : ReflectorOutcome{};
  }

  Task<> perform(WatchPlan::Step step) {
    if (step.action == WatchPlan::Action::list) {
      co_await list(std::move(step.resource_version));
      co_return;
    }
    if (step.action == WatchPlan::Action::watch && interrupted_) co_await confirm_history();
    interrupted_ = true;
    const Duration duration = loop().jitter(shortest_watch_request, 1);
    WatchOptions watch{.labels = options_.labels,
                       .fields = options_.fields,
                       .resource_version = std::move(step.resource_version),
                       .bookmarks = true,
                       .send_initial_events = step.action == WatchPlan::Action::watch_list,
                       .duration = duration};
    const bool with_objects = watch.send_initial_events;
    const TimePoint due = loop().after(duration);
    try {
      // Inside a co_await, GCC would move `watch` into both calls.
      Task<> following =
          with_objects ? list_and_follow(std::move(watch)) : open_and_follow(std::move(watch));
      // One timer for the whole watch costs less than one for each read.
      co_await with_timeout(watch_limit(duration), std::move(following));
      interrupted_ = loop().now() < due;
    } catch (const TimeoutError&) {
      if (watching_since_) co_return;
      if (with_objects) throw WatchListCutShort();
      throw TimeoutError("cannot watch " + name_ + ": the server never answered");
    }
  }

  Task<> confirm_history() {
    const History history = co_await check_history(access_, followed_, queue_->known());
    if (history == History::forgotten) throw HistoryForgotten();
    if (history == History::rewound) {
      rewound_ = true;
      throw HistoryRewound();
    }
  }

  Task<> list_and_follow(WatchOptions options) {
    // A watch-list has something to say at once, so its headers are late only if it is not served.
    options.call.timeout =
        std::min(options_.listing.watch_list_patience, access_.client().options().timeout);
    const std::unique_ptr<WireWatch> watch =
        co_await open_watch(access_.client(), access_.watch_request(options), forever);
    co_await read_initial_events_patiently(*watch);
    co_await follow(*watch, loop().now());
  }

  Task<> open_and_follow(WatchOptions options) {
    const Duration quiet =
        std::exchange(just_listed_, false) ? quiet_after_list : quiet_after_failure;
    std::unique_ptr<WireWatch> watch;
    co_await with_task_group([&](TaskGroup& group) -> Task<> {
      const TaskHandle recovery =
          health_.failing_since() ? group.spawn(recover_when_quiet(quiet)) : TaskHandle();
      watch =
          co_await open_watch(access_.client(), access_.watch_request(options), forever, &opening_);
      recovery.cancel();
    });
    co_await follow(*watch, opening_.unanswered_since.value_or(loop().now()));
  }

  Task<> recover_when_quiet(Duration quiet) {
    while (loop().now() - opening_.unanswered_since.value_or(loop().now()) < quiet) {
      co_await sleep_for(quiet);
    }
    health_.recovered();
  }

  Task<> list(std::string version) {
    const bool resumes = !version.empty() && version != "0";
    const ListOptions options{
        .labels = options_.labels,
        .fields = options_.fields,
        .resource_version = std::move(version),
        .version_match = resumes ? VersionMatch::not_older_than : VersionMatch::unset,
        .page_size = plan_.page_size()};
    try {
      Listed listed = co_await access_.list(options, *this);
      if (listed.paged) plan_.was_paged();
      deliver_list(std::move(listed.metadata.resource_version));
      just_listed_ = true;
      interrupted_ = false;
    } catch (const TimeoutError&) {
      plan_.list_timed_out();
      throw;
    }
  }

  void add(const WireObject& item) override {
    EntryRef other = passed_over(item);
    if (!other) return listed_.put(listed_delta(item));
    listed_.erase(other->key());
    if (!newest_unlisted_ ||
        is_older_version(newest_unlisted_->resource_version(), other->resource_version())) {
      newest_unlisted_ = std::move(other);
    }
  }
  void restart() override {
    listed_ = {};
    newest_unlisted_ = nullptr;
    trusted_a_version_ = false;
  }

  void deliver_list(std::string version) {
    // The list may have begun before `list_again`, whose cancellation has not arrived yet.
    if (abandoned_) throw_cancelled();
    const bool went_back = is_older_version(version, followed_.resource_version);
    rewound_ = rewound_ || went_back;
    if (rewound_ && trusted_a_version_) throw HistoryRewound();
    plan_.listed(version);
    followed_.resource_version = version;
    followed_.last_deleted.reset();
    followed_.last_passed_over = std::exchange(newest_unlisted_, nullptr);
    doubts_versions_ = false;
    health_.list_delivered(std::exchange(rewound_, false));
    queue_->replace_sorted(listed_.take(), std::move(version));
  }

  Task<> read_initial_events_patiently(WireWatch& watch) {
    patience_ends_ = loop().after(options_.listing.watch_list_patience);
    return with_task_group([this, &watch](TaskGroup& group) -> Task<> {
      const TaskHandle watchdog = group.spawn(lose_patience());
      co_await read_initial_events(watch);
      watchdog.cancel();
    });
  }

  Task<> lose_patience() {
    while (loop().now() < patience_ends_) co_await sleep_for(patience_ends_ - loop().now());
    throw WatchListStalled();
  }

  Task<> read_initial_events(WireWatch& watch) {
    while (const std::optional<WireEvent> event = co_await watch.next()) {
      if (event->type == WatchEventType::bookmark) {
        ObjectMeta bookmark = decode_wire_metadata(event->object);
        if (!ends_initial_events(bookmark)) continue;
        deliver_list(std::move(bookmark.resource_version));
        patience_ends_ = TimePoint::max();
        co_return;
      }
      event->type == WatchEventType::deleted
          ? listed_.erase(key_of(decode_wire_metadata(event->object)))
          : add(event->object);
      if (event->type == WatchEventType::added) {
        patience_ends_ = loop().after(options_.listing.watch_list_patience);
      }
    }
    throw WatchListCutShort();
  }

  Task<> follow(WireWatch& watch, TimePoint since) {
    watching_since_ = since;
    health_.recovered();
    std::optional<Alarm> packing;
    while (true) {
      if (!packing && maker.has_much_to_pack()) {
        packing = loop().call_at(loop().after(packing_delay), [this, &packing] {
          maker.pack_recent();
          packing.reset();
        });
      }
      if (queue_->is_full()) co_await queue_->wait_for_room();
      const std::optional<WireEvent> event = co_await watch.next();
      if (!event) break;
      if (event->type == WatchEventType::bookmark) {
        std::string version = decode_wire_metadata(event->object).resource_version;
        saw(version);
        queue_->bookmark(std::move(version));
      } else {
        const DeltaType type = delta_type_of(event->type);
        const EntryRef other = passed_over(event->object);
        // It may have passed until now, and the store must reach its version in any case.
        RawDelta delta = other ? removal_of(other->key(), other->resource_version())
                               : delta_from(type, event->object);
        saw(delta.entry->resource_version());
        followed_.last_deleted.reset();
        if (type == DeltaType::deleted) followed_.last_deleted = delta.entry->key();
        followed_.last_passed_over = type == DeltaType::deleted ? nullptr : other;
        queue_->push(std::move(delta));
      }
    }
  }

  /// What is known of an object that the sieve keeps out. Null for any other.
  [[nodiscard]] EntryRef passed_over(const WireObject& wire) const {
    if (!sieve_) return nullptr;
    EntryRef facts = decoded_entry(decode_wire_metadata(wire), nullptr);
    return sieve_(*facts) ? nullptr : facts;
  }

  void saw(std::string_view version) {
    plan_.saw(version);
    if (!version.empty()) followed_.resource_version = version;
  }

  /// An object that has not changed keeps its entry, so a relist does not hold all of them twice.
  RawDelta listed_delta(const WireObject& wire) {
    if (queue_->known().size() == 0) return delta_from(DeltaType::replaced, wire);
    const ObjectMeta metadata = decode_wire_metadata(wire);
    EntryRef known = queue_->known().find(key_of(metadata));
    if (!known) return delta_from(DeltaType::replaced, wire);
    if (known->uid() == metadata.uid &&
        is_older_version(metadata.resource_version, known->resource_version())) {
      rewound_ = true;
    }
    const bool same_version = is_state(*known, metadata.uid, metadata.resource_version);
    if (rewound_ || doubts_versions_) {
      RawDelta delta = delta_from(DeltaType::replaced, wire);
      if (same_version && hold_the_same(access_.table(), *known, *delta.entry)) {
        return {.type = DeltaType::replaced, .entry = std::move(known)};
      }
      // A store passes over a `replaced` whose version it has.
      delta.type = DeltaType::updated;
      return delta;
    }
    trusted_a_version_ = trusted_a_version_ || same_version;
    if (!same_version || !known->is_readable()) return delta_from(DeltaType::replaced, wire);
    return {.type = DeltaType::replaced, .entry = std::move(known)};
  }

  /// Throws DecodeError only if there is no telling which object this is.
  RawDelta delta_from(DeltaType type, const WireObject& wire) {
    RawDelta delta{.type = type};
    try {
      delta = maker.make(type, wire);
    } catch (...) {
      const std::string reason = thrown_text();
      delta.entry = std::make_shared<const UnreadableEntry>(decode_wire_metadata(wire), reason);
      ++decode_failures_;
      if (decode_warnings_.spend()) {
        log_.warning("an object does not fit its C++ type, so it cannot be read",
                     {{"object", delta.entry->key().to_string()},
                      {"error", reason},
                      {"failures", decode_warnings_.count()}});
      }
    }
    if (delta.entry->key().name.empty()) {
      throw DecodeError("cannot cache " + name_ + ": the server sent an object without a name");
    }
    return delta;
  }

  /// Gives the plan's verdict, with the real wait before its next step.
  WatchPlan::Verdict conclude(ReflectorOutcome outcome) {
    WatchPlan::Verdict verdict = plan_.ended(outcome.ending, streamed_);
    if (outcome.ending == WatchPlan::Ending::too_new) doubts_versions_ = true;
    if (verdict.next.wait > Duration()) {
      verdict.next.wait = std::max(loop().jitter(verdict.next.wait, 1), outcome.retry_after);
    }
    // Before the report, since its callbacks may call `retry_now`.
    backing_off_ = verdict.is_failure;
    if (verdict.is_failure) {
      report(std::move(outcome.failure));
    } else if (outcome.failure.error) {
      log_.debug("listing again", {{"reason", outcome.failure.message}});
    }
    return verdict;
  }

  void report(WatchFailure failure) {
    if (!failure.error) {
      failure.message = "cannot watch " + name_ + ": the watch ended at once, with no event";
      failure.error = std::make_exception_ptr(Error(failure.message));
    }
    health_.failed(std::move(failure), loop().now());
  }

  ResourceAccess access_;
  std::shared_ptr<DeltaQueue> queue_;
  ReflectorOptions options_;
  std::string name_;
  Logger log_;
  CacheHealth health_;
  WatchPlan plan_;
  bool started_ = false;
  TaskHandle attempts_;
  bool abandoned_ = false;
  std::uint64_t last_mark_ = 0;
  bool backing_off_ = false;
  Signal retry_wanted_;

  std::function<bool(const CacheEntry&)> sieve_;
  ListedEntries listed_;
  EntryRef newest_unlisted_;
  TimePoint patience_ends_;
  bool just_listed_ = false;
  WatchProgress opening_;
  std::optional<TimePoint> watching_since_;
  Duration streamed_{};

  FollowedView followed_{.labels = options_.labels, .fields = options_.fields};
  /// The last watch did not end at its time, so the server may have been away.
  bool interrupted_ = false;
  // Until the next list: the server has gone back, or has said something that suggests it.
  bool rewound_ = false;
  bool doubts_versions_ = false;
  /// This list has taken an object for unchanged by its UID and version alone.
  bool trusted_a_version_ = false;

  LogBudget decode_warnings_;
  std::atomic<std::uint64_t> decode_failures_ = 0;
};

ReflectorCore::ReflectorCore(ResourceAccess access, std::shared_ptr<DeltaQueue> queue,
                             ReflectorOptions options, RawTransform transform,
                             std::shared_ptr<EntryStore> filing_for)
    : state_(std::make_unique<State>(std::move(access), std::move(queue), std::move(options),
                                     std::move(transform), std::move(filing_for))) {}

ReflectorCore::~ReflectorCore() = default;

Task<> ReflectorCore::run() { return state_->run(shared_from_this()); }
void ReflectorCore::list_again() { state_->list_again(); }
void ReflectorCore::catch_up(std::uint64_t mark) { state_->catch_up(mark); }
void ReflectorCore::set_sieve(std::function<bool(const CacheEntry&)> sieve) {
  state_->set_sieve(std::move(sieve));
}
void ReflectorCore::use_part_of_budget(double part) { state_->maker.use_part_of_budget(part); }
void ReflectorCore::retry_now() { state_->retry_now(); }
CacheHealth& ReflectorCore::health() const { return state_->health(); }
bool ReflectorCore::is_watching() const { return state_->is_watching(); }
std::optional<WatchFailure> ReflectorCore::last_error() const { return health().last_error(); }
std::uint64_t ReflectorCore::decode_failures() const { return state_->decode_failures(); }
CacheMemory ReflectorCore::memory() const { return state_->maker.memory(); }
void ReflectorCore::raise_budget(std::size_t decoded_budget) {
  state_->maker.raise_budget(decoded_budget);
}

}  // namespace kubeloop::detail
