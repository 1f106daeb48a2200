#include "controller/controller_probe.hpp"

#include <algorithm>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/duration_text.hpp>

#include <boost/scope_exit.hpp>

#include "observe/current_span.hpp"

namespace kubeloop::detail {
namespace {

constexpr std::size_t most_recent_reconciles = 100;

/// controller-runtime's own, so that quantiles can be taken over both kinds of operator.
const std::vector<double>& reconcile_time_buckets() {
  static const std::vector<double> bounds{
      0.005, 0.01, 0.025, 0.05, 0.1,  0.15, 0.2,  0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6,
      0.7,   0.8,  0.9,   1,    1.25, 1.5,  1.75, 2,    2.5, 3,    3.5, 4,    4.5, 5,
      6,     7,    8,     9,    10,   15,   20,   25,   30,  40,   50,  60};
  return bounds;
}

std::vector<FieldChange> changes_behind(const std::vector<Trigger>& triggers) {
  std::vector<FieldChange> changes;
  for (const Trigger& trigger : triggers) {
    if (trigger.cause != Trigger::Cause::updated) continue;
    const auto& [table, before, after, merged] = trigger.detail_states;
    try {
      std::ranges::move(field_changes(trigger.kind + ' ' + trigger.key.to_string(),
                                      encode_json(*table, before->detail_object().get()),
                                      encode_json(*table, after->detail_object().get())),
                        std::back_inserter(changes));
    } catch (const DecodeError&) {
      // The cache reports such an object.
      continue;
    }
  }
  return changes;
}

// The error's text is left to the log, since it may quote a value.
JsonObject describe_reconcile(const ReconcileReport& report, WallTime ended) {
  JsonArray why;
  for (const Trigger& trigger : report.triggers) why.emplace_back(trigger.to_string());
  JsonObject entry{{"key", report.key.to_string()},         {"reconcile", report.id},
                   {"ended", MicroTime(ended).to_string()}, {"took", format_duration(report.took)},
                   {"outcome", report.outcome_name()},      {"why", std::move(why)}};
  if (report.delay) entry["delay"] = format_duration(*report.delay);
  return entry;
}

constexpr const char* hung_metric = "kubeloop_hung_reconciles";

Duration hang_limit_of(const Declaration& declaration, const ObserveOptions& options) {
  if (options.hung_reconcile_warning <= Duration::zero()) return forever;
  // One that outlives its own cancellation is stuck in `blocking`.
  if (declaration.timeout == forever) return options.hung_reconcile_warning;
  return std::min(options.hung_reconcile_warning, declaration.timeout + std::chrono::seconds(1));
}

}  // namespace

ControllerProbe::ControllerProbe(const Declaration& declaration, std::string cluster,
                                 std::size_t loops, const ObserveOptions& options,
                                 const Logger& log)
    : name_(declaration.name),
      cluster_(std::move(cluster)),
      log_(log.with({{"controller", name_}})),
      metrics_(declaration.metrics),
      keeps_recent_(options.debug_endpoint),
      block_limit_(options.blocked_loop_warning),
      hang_limit_(hang_limit_of(declaration, options)),
      block_watches_(loops),
      queue_(declaration.metrics, name_),
      hot_loop_detector_(name_) {
  std::ranges::generate(block_watches_, [] { return std::make_shared<BlockWatch>(); });
  const Metrics& metrics = declaration.metrics;
  const MetricLabels labels{{"controller", name_}};
  const auto with_result = [&](const char* result) {
    return metrics.counter("controller_runtime_reconcile_total", "Reconciles that have ended.",
                           {{"controller", name_}, {"result", result}});
  };
  successes_ = with_result("success");
  timers_ = with_result("requeue_after");
  failures_ = with_result("error");
  errors_ = metrics.counter("controller_runtime_reconcile_errors_total", "Reconciles that failed.",
                            labels);
  terminal_errors_ = metrics.counter("controller_runtime_terminal_reconcile_errors_total",
                                     "Reconciles that failed and are not retried.", labels);
  timeouts_ = metrics.counter("controller_runtime_reconcile_timeouts_total",
                              "Reconciles that ran out of time.", labels);
  times_ = metrics.histogram("controller_runtime_reconcile_time_seconds",
                             "How long a reconcile took.", labels, reconcile_time_buckets());
  active_ = metrics.gauge("controller_runtime_active_workers", "Reconciles under way.", labels);
  metrics
      .gauge("controller_runtime_max_concurrent_reconciles", "How many reconciles may run at once.",
             labels)
      .set(static_cast<double>(loops) * declaration.concurrency);
  hot_loops_ = metrics.counter("kubeloop_hot_loops_total",
                               "Keys found reconciling in circles, each once a minute.", labels);
  blocks_ = metrics.counter("kubeloop_blocked_loops_total",
                            "Times that a reconcile kept its loop from all other work.", labels);
}

Executor ControllerProbe::executor_for(const Loop& loop, std::size_t index, const ObjectKey& key) {
  Executor executor = block_limit_ <= Duration::zero()
                          ? loop.executor()
                          : block_watches_[index]->executor_for(key.to_string(), loop.executor());
  if (tracer_) executor = with_tracer(executor, tracer_);
  return executor;
}

Task<ReconcileReport> ControllerProbe::measure(const Loop& loop, ObjectKey key,
                                               QueueMetrics::Record& record,
                                               Task<ReconcileReport> reconcile) {
  queue_.taken(record, key, loop.now());
  active_.add(1);
  BOOST_SCOPE_EXIT_ALL(&) {
    active_.add(-1);
    queue_.finished(record, loop.now());
  };

  ReconcileReport report = co_await std::move(reconcile);

  count(report);
  if (keeps_recent_) keep_recent(describe_reconcile(report, loop.wall_time()));
  const std::scoped_lock lock(mutex_);
  look_for_hot_loop(report, loop.now());
  co_return report;
}

void ControllerProbe::keep_recent(JsonObject reconcile) {
  const std::scoped_lock lock(mutex_);
  if (recent_.size() == most_recent_reconciles) recent_.pop_back();
  recent_.push_front(std::move(reconcile));
}

void ControllerProbe::count(const ReconcileReport& report) {
  using enum ReconcileReport::Outcome;
  if (report.outcome == parked) return;
  times_.observe(report.took);
  if (!report.failed()) {
    (report.outcome == after ? timers_ : successes_).add();
    return;
  }
  failures_.add();
  errors_.add();
  report.outcome == terminal ? terminal_errors_.add() : queue_.retried();
  if (report.outcome == timeout) timeouts_.add();
}

void ControllerProbe::look_for_hot_loop(const ReconcileReport& report, TimePoint now) {
  const auto caused_by = [&report](Trigger::Cause cause) {
    return std::ranges::find(report.triggers, cause, &Trigger::cause) != report.triggers.end();
  };
  if (caused_by(Trigger::Cause::timer) || caused_by(Trigger::Cause::external) ||
      caused_by(Trigger::Cause::task)) {
    hot_loop_detector_.requested(report.key);
  }
  if (!caused_by(Trigger::Cause::updated)) return;
  const std::optional<HotLoop> found = hot_loop_detector_.updated(
      report.key, now, [&report] { return changes_behind(report.triggers); });
  if (!found) return;

  hot_loops_.add();
  const Logger log = log_.with(
      {{"key", report.key.to_string()}, {"object", found->object}, {"field", found->field}});
  if (found->other_manager.empty()) {
    log.warning("hot loop: a field keeps changing. Write it only when its meaning changes");
  } else {
    log.warning("hot loop: another manager keeps changing a field. Leave the field to one writer",
                {{"other_manager", found->other_manager}});
  }
}

void ControllerProbe::hangs(const ObjectKey& key, Duration for_over) const {
  metrics_
      .gauge(hung_metric, "1 for each reconcile that has run for too long, until it ends.",
             {{"controller", name_}, {"key", key.to_string()}})
      .set(1);
  log_.warning("a reconcile hangs, and other keys may be waiting for it",
               {{"key", key.to_string()},
                {"for_over", format_duration(std::chrono::floor<std::chrono::seconds>(for_over))}});
}

void ControllerProbe::hangs_no_more(const ObjectKey& key) const {
  metrics_.remove(hung_metric, {{"controller", name_}, {"key", key.to_string()}});
}

void ControllerProbe::look_for_blocks() {
  for (const auto& watch : block_watches_) {
    const std::optional<std::string> key = watch->look(looks_per_limit);
    if (!key) continue;
    blocks_.add();
    log_.warning("a reconciler blocks its loop. Wrap slow calls in co_await blocking(...)",
                 {{"key", *key}, {"for_over", format_duration(block_limit_)}});
  }
}

JsonObject ControllerProbe::describe(TimePoint now) const {
  std::unique_lock lock(mutex_);
  JsonArray reconciles(recent_.begin(), recent_.end());
  lock.unlock();
  JsonObject page{
      {"name", name_}, {"queue", queue_.describe(now)}, {"recent", std::move(reconciles)}};
  if (!cluster_.empty()) page["cluster"] = cluster_;
  return page;
}

}  // namespace kubeloop::detail
