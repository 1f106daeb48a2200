#include <fmt/core.h>

#include <atomic>
#include <kubeloop/leader/leader_elector.hpp>
#include <kubeloop/loop/timeout.hpp>
#include <kubeloop/object/duration_text.hpp>

#include <boost/scope_exit.hpp>
#include "base/quote.hpp"
#include "leader/election_options.hpp"
#include "leader/election_plan.hpp"
#include "leader/lease_failure.hpp"
#include "loop/children.hpp"

namespace kubeloop {

class LeaderElector::State {
 public:
  State(const Client& client, LeaderElectionOptions given)
      : options(detail::completed(std::move(given), client)),
        loop(client.loop()),
        tenure(std::make_shared<detail::Tenure>(quoted_lease())),
        log_(client.options().log.with({{"lease", options.namespace_ + '/' + options.name}})),
        leases_(client.resource<Lease>(options.namespace_)),
        // One request that hangs must leave time for another.
        call_{.timeout = std::max<Duration>(options.renew_deadline / 2, std::chrono::seconds(1)),
              .max_retries = 0},
        plan_(options) {}

  static Task<> lead(std::shared_ptr<State> self, Task<> work) {
    if (std::exchange(self->standing_, true)) {
      throw InvalidArgument("this LeaderElector already stands for " + self->quoted_lease() +
                            ". Give one call all the work, or make a second elector");
    }
    // Not children of the caller, whose cancellation must not stop the renewals.
    const auto background = std::make_shared<detail::Children>(self->loop.executor());
    BOOST_SCOPE_EXIT_ALL(&) { self->standing_ = false; };
    co_await with_cleanup(self->serve(*background, std::move(work)), self->retire(*background),
                          forever);
  }

  static Task<> run(std::shared_ptr<State> self, std::function<Task<>()> work) {
    while (true) {
      try {
        co_return co_await lead(self, call(work));
      } catch (const NotLeader& loss) {
        self->log_.warning("standing for re-election", {{"error", loss.what()}});
      }
      co_await sleep_for(self->options.retry_period);
    }
  }

  const LeaderElectionOptions options;
  const Loop loop;
  const std::shared_ptr<detail::Tenure> tenure;
  std::atomic<detail::Epoch> epoch = 0;

 private:
  using Lease = detail::ElectionPlan::Lease;

  static Task<> call(const std::function<Task<>()>& work) { co_await work(); }

  [[nodiscard]] std::string quoted_lease() const {
    return detail::quote(options.namespace_ + '/' + options.name);
  }

  Task<> serve(detail::Children& background, Task<> work) {
    background.spawn(report_failure(watch()));
    co_await campaign();
    epoch = plan_.epoch();
    log_.info("became the leader", {{"identity", options.identity}});
    background.spawn(report_failure(keep_renewing()));
    co_await with_task_group([&](TaskGroup& group) -> Task<> {
      const TaskHandle guard = group.spawn(fail_on_loss());
      co_await std::move(work);
      guard.cancel();
    });
  }

  Task<> campaign() {
    log_.info("waiting to become the leader", {{"identity", options.identity}});
    while (!broken_) {
      const TimePoint began = loop.now();
      const TimePoint next_look = began + loop.jitter(options.retry_period * 4 / 5, 0.25);
      co_await attempt();
      if (plan_.is_leading(loop.now())) co_return;
      // A bid may have been accepted so late that its term is already over.
      plan_.step_down();
      co_await pause(plan_.free_at() > began ? std::min(next_look, plan_.free_at()) : next_look);
    }
    std::rethrow_exception(broken_);
  }

  Task<> keep_renewing() {
    TimePoint next = last_bid_ + options.retry_period;
    while (true) {
      co_await pause(next);
      if (!plan_.is_leading(loop.now())) co_return;
      const TimePoint began = loop.now();
      co_await attempt();
      next = began + (last_bid_ >= began ? options.retry_period : options.retry_period / 2);
    }
  }

  Task<> fail_on_loss() {
    while (!broken_ && plan_.is_leading(loop.now())) {
      co_await changed_.wait_until(plan_.valid_until().steady);
    }
    if (broken_) std::rethrow_exception(broken_);
    throw NotLeader(fmt::format("lost the Lease {}: {}", quoted_lease(), cause_of_loss()));
  }

  [[nodiscard]] std::string cause_of_loss() const {
    if (plan_.is_foreign()) {
      const std::string holder = plan_.holder();
      return holder.empty() ? "its holder was cleared" : detail::quote(holder) + " holds it now";
    }
    return fmt::format("it was not renewed within {}: {}", format_duration(options.renew_deadline),
                       last_failure_.empty()
                           ? "the server did not answer, or this process was paused"
                           : last_failure_);
  }

  /// Until `deadline`, or until the watch has news.
  Task<> pause(TimePoint deadline) {
    while (!news_ && !broken_ && loop.now() < deadline) co_await changed_.wait_until(deadline);
    news_ = false;
  }

  /// Takes or renews the Lease if that is allowed.
  Task<> attempt() {
    const bool leading = plan_.is_leading(loop.now());
    try {
      if (!leading) co_await read();
      if (!co_await bid()) {
        co_await read();
        // A leader that finds the Lease in other hands must first end its work.
        if (leading && plan_.is_leading(loop.now())) co_await bid();
      }
      last_failure_.clear();
    } catch (const Error& error) {
      const std::string previous = std::exchange(last_failure_, explain(error));
      const bool repeated = previous == last_failure_;
      log_.log(repeated ? LogLevel::debug : LogLevel::warning,
               leading ? "cannot renew the Lease" : "cannot stand for election",
               {{"error", last_failure_}});
    }
  }

  Task<> read() {
    const Ref<Lease> lease = co_await leases_.find(options.name, {.call = call_});
    plan_.observe(lease.get(), loop.now());
    publish();
  }

  /// False if the Lease had changed since it was read.
  Task<bool> bid() {
    const detail::Moment sent = detail::Moment::now(loop);
    const std::optional<Lease> lease = plan_.bid(sent);
    if (!lease) co_return true;
    const std::optional<Lease> stored = co_await store(*lease);
    if (stored) {
      last_bid_ = sent.steady;
      plan_.accepted(*stored, sent, loop.now());
      publish();
    } else {
      plan_.outbid();
    }
    co_return stored.has_value();
  }

  /// Empty if the Lease had changed since it was read.
  Task<std::optional<Lease>> store(const Lease& lease) {
    const bool is_new = lease.metadata.resource_version.empty();
    try {
      if (is_new) co_return co_await leases_.create(lease, {.call = call_});
      co_return co_await leases_.update(lease, {.call = call_});
    } catch (const ApiError& error) {
      const bool changed =
          is_new ? error.is_already_exists() : error.is_conflict() || error.is_not_found();
      if (!changed) throw;
    }
    co_return std::nullopt;
  }

  void publish() {
    tenure->set_end(plan_.valid_until());
    changed_.notify_all();
    if (plan_.holder() == announced_) return;
    announced_ = plan_.holder();
    log_.debug("the Lease has a new holder", {{"holder", announced_}});
    if (options.on_new_leader) options.on_new_leader(announced_);
  }

  /// Events only prompt a read, so their order and age do not matter, and no watch is needed at
  /// all.
  Task<> watch() {
    for (bool warned = false;;) {
      Duration delay = options.retry_period;
      try {
        auto stream =
            co_await leases_.watch({.fields = FieldSelector::equals("metadata.name", options.name),
                                    .resource_version = "0",
                                    .duration = loop.jitter(std::chrono::minutes(5), 1)});
        while (const auto event = co_await stream.next()) {
          if (event->type != WatchEventType::deleted && plan_.is_mine(event->object)) continue;
          news_ = true;
          changed_.notify_all();
        }
      } catch (const Error& error) {
        const bool denied = detail::is_lease_denial(error);
        if (denied) delay = options.lease_duration;
        log_.log(denied && !std::exchange(warned, true) ? LogLevel::warning : LogLevel::debug,
                 "cannot watch the Lease, so a hand-over can take a retry period longer",
                 {{"error", explain(error)}});
      }
      co_await sleep_for(loop.jitter(delay, 0.25));
    }
  }

  /// Hands a failure, such as one of `on_new_leader`, to the foreground.
  Task<> report_failure(Task<> task) {
    try {
      co_await std::move(task);
    } catch (...) {
      if (!is_cancellation(std::current_exception())) broken_ = std::current_exception();
      changed_.notify_all();
    }
  }

  Task<> retire(detail::Children& background) {
    background.cancel();
    co_await background.join(detail::Children::OnCancel::ignore);
    // After a loss, writes may still be on their way: they get the rest of the lease to arrive.
    const bool ran_out =
        plan_.valid_until().steady != TimePoint::min() && !plan_.is_leading(loop.now());
    plan_.step_down();
    tenure->set_end({});
    broken_ = nullptr;
    if (options.release && plan_.has_claim() && !ran_out) co_await release();
  }

  Task<> release() {
    try {
      co_await with_timeout(call_.timeout.value_or(forever), clear_holder());
    } catch (const Error& error) {
      log_.warning("cannot release the Lease, so the next leader must wait until it runs out",
                   {{"error", explain(error)}});
    }
  }

  Task<> clear_holder() {
    constexpr int most_conflicts = 10;
    for (int conflicts = 0; conflicts < most_conflicts; ++conflicts) {
      co_await read();
      const std::optional<Lease> cleared = plan_.release(loop.wall_time());
      if (!cleared) co_return;
      if (const std::optional<Lease> stored = co_await store(*cleared)) {
        plan_.observe(&*stored, loop.now());
        publish();
        log_.info("released the Lease");
        co_return;
      }
    }
    throw Error("it keeps changing");
  }

  [[nodiscard]] std::string explain(const Error& error) const {
    return detail::explain_lease_failure(
        error,
        "Leader election needs get, watch, create and update on leases.coordination.k8s.io in the "
        "namespace " +
            detail::quote(options.namespace_));
  }

  Logger log_;
  ResourceClient<Lease> leases_;
  CallOptions call_;
  detail::ElectionPlan plan_;
  Signal changed_;
  TimePoint last_bid_;
  std::string last_failure_;
  std::string announced_;
  bool standing_ = false;
  /// The watch saw a change that this candidate did not make.
  bool news_ = false;
  /// The failure of a background task.
  std::exception_ptr broken_;
};

LeaderElector::LeaderElector(const Client& client, LeaderElectionOptions options)
    : state_(std::make_shared<State>(client, std::move(options))) {}

Task<> LeaderElector::lead(Task<> work) { return State::lead(state_, std::move(work)); }

Task<> LeaderElector::run(std::function<Task<>()> work) {
  return State::run(state_, std::move(work));
}

const std::string& LeaderElector::identity() const { return state_->options.identity; }

TimePoint LeaderElector::valid_until() const { return state_->tenure->end().steady; }

bool LeaderElector::is_leader() const { return state_->tenure->holds(state_->loop); }

std::int64_t LeaderElector::epoch() const { return state_->epoch; }

Middleware LeaderElector::write_fence() const { return detail::Tenure::fence(state_->tenure); }

}  // namespace kubeloop
