#pragma once

#include "controller/ready_rule.hpp"
#include "controller/reconciled_object.hpp"

namespace kubeloop::detail {

class OpenSpan;

/// One reconcile of one key: the steps around the reconciler's own code, and how they end.
class Reconciliation {
 public:
  Reconciliation(Workplace& place, ObjectKey key, std::vector<Trigger> triggers, int retries,
                 std::shared_ptr<BucketHold> hold);

  /// Has the span hear of its failure, and its log lines name the span. Before `perform`.
  void trace_in(std::shared_ptr<OpenSpan> span);
  /// Throws only when it is cancelled.
  Task<ReconcileReport> perform();

  // For the Context.
  [[nodiscard]] ReconcileScope& scope() { return scope_; }
  [[nodiscard]] ReconciledObject& object() { return object_; }
  [[nodiscard]] const ObjectKey& key() const { return report_.key; }
  [[nodiscard]] std::span<const Trigger> triggers() const { return report_.triggers; }
  [[nodiscard]] int retries() const { return retries_; }
  [[nodiscard]] const Logger& log();

 private:
  /// How far it has come.
  enum class Step : std::uint8_t {
    loading,
    undecodable,
    adding_finalizer,
    loaded,
    reconciling,
    finalizing
  };

  Task<> prepare();
  Task<> call_reconciler();
  void take_result(const Result& result);
  void set_delay(std::optional<Duration> delay);
  Task<> conclude_status();
  /// Records the exception that is being handled.
  void note_failure();
  void collect_echoes();
  void log_outcome();

  Workplace& place_;
  const Declaration& declaration_;
  ReconcileReport report_;
  int retries_;
  std::optional<Logger> log_;
  /// Null unless it is recorded in a trace.
  std::shared_ptr<OpenSpan> span_;
  ReconcileScope scope_;
  ReconciledObject object_;
  Step step_ = Step::loading;
  Ending ending_;
  bool used_status_ = false;
  bool released_ = false;
  bool lost_race_ = false;
};

}  // namespace kubeloop::detail
