#include "controller/reconciliation.hpp"

#include <fmt/core.h>

#include <kubeloop/loop/timeout.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/duration_text.hpp>
#include <kubeloop/object/finalizers.hpp>
#include <kubeloop/object/owners.hpp>

#include "controller/apply_comparison.hpp"

namespace kubeloop::detail {
namespace {

/// Like any await, it throws in a task that has been cancelled. So a cancellation that was caught
/// as a failure ends the reconcile here, and is neither reported nor retried.
Task<> end_if_cancelled() { co_return; }

/// That of a built-in kind belongs to its own controller, unless this one touches the status.
bool owes_observed_generation(const Declaration& declaration) {
  const TypeTable& table = *declaration.primary->view.table;
  const Field* status =
      table.built_in || !declaration.writes_status ? nullptr : table.find("status");
  return status != nullptr && status->type->unwrapped().find("observedGeneration") != nullptr;
}

}  // namespace

Reconciliation::Reconciliation(Controller& controller, ObjectKey key, std::vector<Trigger> triggers,
                               int retries)
    : controller_(controller),
      declaration_(controller.declaration()),
      report_{.controller = declaration_.name,
              .key = std::move(key),
              .id = fmt::format("{:016x}", controller.loop().random()),
              .triggers = std::move(triggers)},
      retries_(retries) {}

const Logger& Reconciliation::log() {
  if (!log_) log_ = controller_.log().with({{"key", key().to_string()}, {"reconcile", report_.id}});
  return *log_;
}

const ObjectMeta& Reconciliation::metadata(std::string_view use) const {
  if (!object_) throw InvalidArgument(fmt::format("cannot {}: the reconciled object is gone", use));
  return metadata_of(*declaration_.primary->view.table, object_.get());
}

StatusWriter& Reconciliation::status() {
  if (status_) return *status_;
  static_cast<void>(metadata("change the status"));
  if (!declaration_.writes_status) {
    throw InvalidArgument(fmt::format(
        "cannot change the status of a {}: {} does not declare that. Add setup.writes_status().",
        declaration_.primary->view.resource.kind, declaration_.class_name));
  }
  const ViewSpec& view = declaration_.primary->view;
  return status_.emplace(controller_.access(view), object_, view.transform != nullptr);
}

void Reconciliation::keep(const ApiResource& resource, const ObjectKey& child) {
  kept_.emplace(resource.qualified_plural(), child);
}

std::vector<std::string> Reconciliation::echoes() const {
  const bool unwanted = status_ && (report_.failed() || !used_status_);
  return unwanted ? status_->own_versions() : std::vector<std::string>();
}

Task<ReconcileReport> Reconciliation::perform() {
  const TimePoint start = controller_.loop().now();
  const TimePoint deadline = controller_.loop().after(declaration_.timeout);
  if (controller_.log().enabled(LogLevel::debug)) {
    std::string why;
    for (const Trigger& trigger : triggers())
      why += (why.empty() ? "" : "; ") + trigger.to_string();
    log().debug("reconciling", {{"why", why}});
  }

  try {
    co_await load();
    co_await with_timeout(declaration_.timeout, call_reconciler());
    if (reconciled_ && prunes_) co_await prune();
  } catch (...) {
    note_failure();
  }
  if (report_.outcome == ReconcileReport::Outcome::error && controller_.loop().now() >= deadline) {
    report_.outcome = ReconcileReport::Outcome::timeout;
  }
  co_await end_if_cancelled();

  try {
    co_await conclude_status();
    if (released_) {
      const void* latest = status_ ? status_->latest().get() : object_.get();
      ObjectMeta known = metadata_of(*declaration_.primary->view.table, latest);
      remove_finalizer(known, declaration_.finalizer.value().name);
      co_await write_finalizers(known);
    }
  } catch (...) {
    note_failure();
  }
  co_await end_if_cancelled();

  report_.took = controller_.loop().now() - start;
  log_outcome();
  co_return report_;
}

Task<> Reconciliation::load() {
  if (!declaration_.primary) co_return;
  const SourceSpec& primary = *declaration_.primary;
  co_await controller_.wait_for_own_writes(primary, &key());
  const auto entry = primary.find(key());
  if (!entry) co_return;
  try {
    object_ = entry->detail_object();
  } catch (const DecodeError& error) {
    throw TerminalError(error.what());
  }

  const ObjectMeta& known = metadata("reconcile");
  const std::optional<FinalizerSpec>& finalizer = declaration_.finalizer;
  if (finalizer && !known.deletion_timestamp && !has_finalizer(known, finalizer->name) &&
      finalizer->wanted(object_.get())) {
    ObjectMeta changed = known;
    add_finalizer(changed, finalizer->name);
    co_await write_finalizers(changed);
  }
}

Task<> Reconciliation::write_finalizers(const ObjectMeta& changed) {
  JsonObject patch;
  JsonObject& fields = patch["metadata"].emplace_object();
  // The list goes whole, so it must be the list that was read.
  fields["resourceVersion"] = changed.resource_version;
  fields["finalizers"] = to_json(changed.finalizers);
  const ViewSpec& view = declaration_.primary->view;
  const ResourceAccess access = controller_.access(view);
  std::shared_ptr<void> written = view.table->make();
  try {
    co_await access.receive(access.patch(key(), Patch::merge(patch), "", {}), *view.table,
                            written.get());
  } catch (const ApiError& error) {
    if (released_ && error.is_not_found()) co_return;
    throw;
  }
  trim(view, written.get());
  object_ = std::move(written);
}

Task<> Reconciliation::call_reconciler() {
  if (object_ && metadata("reconcile").deletion_timestamp) {
    const std::optional<FinalizerSpec>& finalizer = declaration_.finalizer;
    if (finalizer && has_finalizer(metadata("finalize"), finalizer->name)) {
      const Finalization end =
          co_await controller_.reconciler().detail_finalize(*this, object_.get());
      released_ = end.released_;
      set_delay(end.delay_);
      co_return;
    }
    if (!declaration_.reconciles_deleting) co_return;
  }
  reconciled_ = object_ != nullptr;
  set_delay((co_await controller_.reconciler().detail_reconcile(*this, object_.get())).delay_);
}

void Reconciliation::set_delay(std::optional<Duration> delay) {
  report_.outcome = delay ? ReconcileReport::Outcome::after : ReconcileReport::Outcome::done;
  report_.delay = delay;
}

Task<> Reconciliation::prune() {
  // A copy, since another reconcile may add a watch meanwhile.
  const auto sources = declaration_.sources;
  for (const auto& source : sources) {
    if (!source->prune) continue;
    co_await controller_.wait_for_own_writes(*source, nullptr);
    const ViewSpec& view = source->view;
    for (const auto& child : source->controlled_by(metadata("prune")).entries) {
      if (child->is_deleting() ||
          kept_.contains({view.resource.qualified_plural(), child->key()})) {
        continue;
      }
      std::shared_ptr<const void> object = child->detail_object();
      // A transform may have dropped the managers.
      if (view.transform) object = co_await controller_.access(view).find(child->key(), {});
      if (!object) continue;
      const ObjectMeta& known = metadata_of(*view.table, object.get());
      if (applied_by(known, declaration_.name) == nullptr ||
          !is_controlled_by(known, metadata("prune")))
        continue;
      log().info("pruning", {{"kind", view.resource.kind}, {"name", known.name}});
      // With the version, a child that someone has just taken over is left alone.
      const RemoveOptions options{.propagation = Propagation::background,
                                  .uid = known.uid,
                                  .resource_version = known.resource_version};
      co_await controller_.access(view).remove(child->key(), options);
    }
  }
}

Task<> Reconciliation::conclude_status() {
  using enum ReconcileReport::Outcome;
  used_status_ = status_.has_value();
  // A conflict is over by the next try, and is no news about the object.
  if (reconciled_ && declaration_.keeps_ready_condition && !lost_race_) {
    const Time now(controller_.loop().wall_time());
    if (report_.failed()) {
      status().set_condition(
          {.type = "Ready",
           .status = "False",
           .reason = report_.outcome == terminal ? "TerminalError" : "ReconcileError",
           .message = report_.error},
          now);
    } else if (!status().has_set_condition("Ready")) {
      status().set_condition({.type = "Ready", .status = "True", .reason = "Reconciled"}, now);
    }
  }
  const bool ended = !report_.failed() || report_.outcome == terminal;
  if (ended && (status_ || (reconciled_ && owes_observed_generation(declaration_)))) {
    status().observe_generation();
  }
  if (status_) co_await status_->flush();
}

void Reconciliation::note_failure() {
  using enum ReconcileReport::Outcome;
  const std::string earlier = std::move(report_.error);
  report_.outcome = error;
  report_.delay.reset();
  lost_race_ = false;
  try {
    throw;
  } catch (const std::exception& failure) {
    report_.error = failure.what();
    if (dynamic_cast<const TerminalError*>(&failure) != nullptr) report_.outcome = terminal;
    if (const auto* retry = dynamic_cast<const RetryError*>(&failure))
      report_.delay = retry->delay();
    if (const auto* refusal = dynamic_cast<const ApiError*>(&failure)) {
      lost_race_ = refusal->is_conflict();
      report_.delay = refusal->retry_after();
    }
  } catch (...) {
    report_.error = "an exception that is no std::exception";
  }
  if (!earlier.empty()) report_.error = earlier + "; and then: " + report_.error;
}

void Reconciliation::log_outcome() {
  if (report_.outcome == ReconcileReport::Outcome::terminal) {
    log().error("reconcile failed, and waits for a change", {{"error", report_.error}});
  } else if (report_.failed()) {
    log().log(lost_race_ && retries_ < 5 ? LogLevel::debug : LogLevel::error,
              "reconcile failed, and will be retried",
              {{"error", report_.error}, {"failures", retries_ + 1}});
  } else if (controller_.log().enabled(LogLevel::debug)) {
    log().debug("reconciled",
                {{"took", format_duration(report_.took)},
                 {"next", report_.delay ? format_duration(*report_.delay) : "on change"}});
  }
}

}  // namespace kubeloop::detail
