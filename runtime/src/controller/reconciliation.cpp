#include "controller/reconciliation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/loop/timeout.hpp>
#include <kubeloop/object/conditions.hpp>
#include <kubeloop/object/duration_text.hpp>

#include "controller/exception_text.hpp"
#include "controller/owner_gone.hpp"
#include "observe/tracer.hpp"

namespace kubeloop::detail {
namespace {

/// Like any await, it throws in a task that has been cancelled. So a cancellation that was caught
/// as a failure ends the reconcile here, and is neither reported nor retried.
Task<> end_if_cancelled() { co_return; }

/// Whether its type says that the status has the field. A dynamic object may turn out to.
bool has_observed_generation(const Declaration& declaration) {
  const TypeTable& table = *declaration.primary->view.table;
  const Field* status = table.find("status");
  return declaration.writes_status &&
         (table.shape == Shape::dynamic ||
          (status != nullptr && status->type->unwrapped().find("observedGeneration") != nullptr));
}

}  // namespace

Reconciliation::Reconciliation(Workplace& place, ObjectKey key, std::vector<Trigger> triggers,
                               int retries, std::shared_ptr<BucketHold> hold)
    : place_(place),
      declaration_(place.declaration()),
      report_{.controller = declaration_.name,
              .cluster = place.bindings->reach().own().name(),
              .key = std::move(key),
              .id = fmt::format("{:016x}", place.loop.random()),
              .triggers = std::move(triggers)},
      retries_(retries),
      scope_(place, std::move(hold)),
      object_(scope_, report_.key) {}

const Logger& Reconciliation::log() {
  if (!log_) {
    log_ = place_.log.with({{"key", key().to_string()}, {"reconcile", report_.id}});
    if (span_) log_ = span_->named_in(*log_);
  }
  return *log_;
}

void Reconciliation::trace_in(std::shared_ptr<OpenSpan> span) {
  span_ = std::move(span);
  span_->set("kubeloop.reconcile", report_.id);
}

Task<ReconcileReport> Reconciliation::perform() {
  const TimePoint start = place_.loop.now();
  const TimePoint deadline = place_.loop.after(declaration_.timeout);
  if (place_.log.enabled(LogLevel::debug)) {
    std::string why;
    for (const Trigger& trigger : triggers())
      why += (why.empty() ? "" : "; ") + trigger.to_string();
    log().debug("reconciling", {{"why", why}});
  }

  try {
    co_await prepare();
    co_await with_timeout(declaration_.timeout, call_reconciler());
  } catch (...) {
    note_failure();
  }
  if (report_.outcome == ReconcileReport::Outcome::error && place_.loop.now() >= deadline) {
    report_.outcome = ReconcileReport::Outcome::timeout;
  }
  co_await end_if_cancelled();

  try {
    co_await conclude_status();
    if (released_) co_await object_.release_finalizer();
  } catch (...) {
    note_failure();
  }
  co_await end_if_cancelled();

  const bool is_over = report_.outcome == ReconcileReport::Outcome::done ||
                       report_.outcome == ReconcileReport::Outcome::after;
  if (is_over) place_.lost_creates.forget(key());
  collect_echoes();
  report_.depends_on_caches = scope_.depends_on_caches();
  report_.epoch = scope_.epoch();
  report_.took = place_.loop.now() - start;
  log_outcome();
  co_return report_;
}

Task<> Reconciliation::prepare() {
  try {
    co_await object_.load();
  } catch (const DecodeError& error) {
    if (!object_.exists()) throw;
    step_ = Step::undecodable;
    throw TerminalError(error.what());
  }
  if (object_.lacks_finalizer()) {
    step_ = Step::adding_finalizer;
    co_await object_.add_finalizer();
  }
  step_ = Step::loaded;
  const auto may_have_left = [this](const Trigger& trigger) {
    return trigger.cause == Trigger::Cause::retry ||
           (trigger.cause == Trigger::Cause::deleted && trigger.key == key());
  };
  if (object_.exists() || std::ranges::none_of(triggers(), may_have_left)) co_return;
  try {
    co_await object_.warn_if_stranded();
  } catch (const ApiError& refusal) {
    // The right to ask goes with a deleted namespace, and `gone` is still due.
    if (!refusal.is_forbidden()) throw;
  }
}

Task<> Reconciliation::call_reconciler() {
  scope_.check_hold();
  AnyReconciler& reconciler = *place_.instance.reconciler;
  if (object_.awaits_finalization()) {
    step_ = Step::finalizing;
    const Finalization end = co_await reconciler.detail_finalize(*this, object_.get());
    released_ = end.released_;
    set_delay(end.delay_);
    co_return;
  }
  if (object_.exists()) {
    if (object_.metadata("reconcile").deletion_timestamp && !declaration_.reconciles_deleting) {
      co_return;
    }
    step_ = Step::reconciling;
  }
  take_result(co_await reconciler.detail_reconcile(*this, object_.get()));
}

void Reconciliation::take_result(const Result& result) {
  set_delay(result.delay_);
  if (result.says_ == Result::Says::nothing) return;
  if (result.says_ == Result::Says::ready) {
    ending_.kind = Ending::Kind::ready;
  } else {
    // A reason that a server would refuse fails here, where Ready can still tell of it.
    std::vector<Condition> trial;
    set_condition(trial, {.type = "Ready", .status = "False", .reason = result.reason_}, {});
    ending_ = {Ending::Kind::waiting, result.reason_, result.message_};
  }
  if (step_ == Step::reconciling && !declaration_.keeps_ready_condition &&
      !std::exchange(place_.has_warned_of_ready, true)) {
    place_.log.warning(
        "Result::ready and Result::waiting set no condition until setup calls "
        "keeps_ready_condition()");
  }
}

void Reconciliation::set_delay(std::optional<Duration> delay) {
  report_.outcome = delay ? ReconcileReport::Outcome::after : ReconcileReport::Outcome::done;
  report_.delay = delay;
}

Task<> Reconciliation::conclude_status() {
  StatusWriter* const used = object_.used_status();
  used_status_ = used != nullptr;
  // A conflict is over by the next try, as is the wait for a cache. Neither is news of the object.
  const bool has_news = !lost_race_ && report_.outcome != ReconcileReport::Outcome::parked &&
                        step_ != Step::loading && step_ != Step::loaded;
  if (has_news && (step_ == Step::undecodable || step_ == Step::adding_finalizer)) {
    object_.record(EventType::warning, std::string(failure_reason(ending_.kind)), ending_.message);
  }
  if (has_news && step_ == Step::undecodable &&
      (!declaration_.keeps_ready_condition || !co_await object_.open_raw_status())) {
    co_return;
  }
  // A finalize that neither fails nor uses the status has nothing to say.
  if (has_news && (step_ != Step::finalizing || used_status_ || report_.failed())) {
    const bool observes = has_observed_generation(declaration_) &&
                          observes_generation(place_.role.generation, ending_.kind, used);
    if (declaration_.keeps_ready_condition) {
      report_readiness(object_.status(), ending_, Time(place_.loop.wall_time()));
    }
    if (observes) object_.status().observe_generation();
  }
  if (StatusWriter* status = object_.used_status()) co_await status->flush();
}

void Reconciliation::note_failure() {
  using enum ReconcileReport::Outcome;
  const std::string earlier = std::exchange(report_.error, current_exception_text());
  if (!earlier.empty()) report_.error = earlier + "; and then: " + report_.error;
  report_.outcome = error;
  report_.delay.reset();
  lost_race_ = false;
  try {
    throw;
  } catch (const TerminalError&) {
    report_.outcome = terminal;
  } catch (const RetryError& retry) {
    report_.delay = retry.delay();
  } catch (const CacheUnavailable& unavailable) {
    if (unavailable.is_loading()) report_.outcome = parked;
  } catch (const OwnerGone&) {
    lost_race_ = true;
  } catch (const ApiError& refusal) {
    lost_race_ =
        refusal.is_conflict() || (step_ == Step::adding_finalizer && refusal.is_not_found());
    report_.least_delay = refusal.retry_after().value_or(Duration::zero());
  } catch (...) {
    // Any other is retried with backoff.
    report_.outcome = error;
  }
  if (span_ && report_.failed()) span_->fail(std::current_exception());
  ending_ = {.kind = report_.outcome == terminal ? Ending::Kind::terminal : Ending::Kind::failed,
             .message = report_.error};
  if (step_ == Step::undecodable) ending_.kind = Ending::Kind::undecodable;
  if (step_ == Step::adding_finalizer) ending_.kind = Ending::Kind::finalizer_refused;
}

void Reconciliation::collect_echoes() {
  report_.echoes = scope_.take_echoes();
  const StatusWriter* status = object_.used_status();
  // After a failure they would cut the backoff short, and what the reconciler did not write is no
  // news to it.
  if (status == nullptr || (used_status_ && !report_.failed())) return;
  for (Echo& echo : report_.echoes) {
    echo.whatever_changed =
        echo.key == key() && std::ranges::count(status->own_versions(), echo.resource_version) > 0;
  }
}

void Reconciliation::log_outcome() {
  if (!report_.failed()) {
    if (!place_.log.enabled(LogLevel::debug)) return;
    if (report_.outcome == ReconcileReport::Outcome::parked) {
      return log().debug("waiting for a cache", {{"why", report_.error}});
    }
    return log().debug("reconciled",
                       {{"took", format_duration(report_.took)},
                        {"next", report_.delay ? format_duration(*report_.delay) : "on change"}});
  }
  const bool is_routine = lost_race_ && retries_ < 5;
  const auto left_out = is_routine ? std::nullopt : place_.failures.admit(place_.loop.now());
  const Logger told = left_out.value_or(0) > 0 ? log().with({{"not_logged", *left_out}}) : log();
  const LogLevel level = left_out ? LogLevel::error : LogLevel::debug;
  if (report_.outcome == ReconcileReport::Outcome::terminal) {
    told.log(level, "reconcile failed, and waits for a change", {{"error", report_.error}});
  } else {
    told.log(level, "reconcile failed, and will be retried",
             {{"error", report_.error}, {"failures", retries_ + 1}});
  }
}

}  // namespace kubeloop::detail
