#pragma once

#include "controller/controller.hpp"
#include "controller/status_writer.hpp"

namespace kubeloop::detail {

/// One reconcile of one key: all that happens around the reconciler's own code.
class Reconciliation {
 public:
  Reconciliation(Controller& controller, ObjectKey key, std::vector<Trigger> triggers, int retries);

  /// Throws only when it is cancelled.
  Task<ReconcileReport> perform();
  /// The versions that its status writes made and that must not trigger the key: after a failure
  /// they would cut the backoff short, and what the reconciler did not write is no news to it.
  [[nodiscard]] std::vector<std::string> echoes() const;

  // For the Context.
  [[nodiscard]] Controller& controller() const { return controller_; }
  [[nodiscard]] const ObjectKey& key() const { return report_.key; }
  [[nodiscard]] std::span<const Trigger> triggers() const { return report_.triggers; }
  [[nodiscard]] int retries() const { return retries_; }
  [[nodiscard]] const Logger& log();
  /// The reconciled object. Throws InvalidArgument, which names `use`, if there is none.
  [[nodiscard]] const ObjectMeta& metadata(std::string_view use) const;
  [[nodiscard]] StatusWriter& status();
  /// Marks a child as wanted, so that it is not pruned.
  void keep(const ApiResource& resource, const ObjectKey& child);
  void skip_pruning() { prunes_ = false; }

 private:
  Task<> load();
  Task<> call_reconciler();
  void set_delay(std::optional<Duration> delay);
  Task<> write_finalizers(const ObjectMeta& changed);
  Task<> prune();
  Task<> conclude_status();
  /// Records the exception that is being handled.
  void note_failure();
  void log_outcome();

  Controller& controller_;
  const Declaration& declaration_;
  ReconcileReport report_;
  int retries_;
  std::optional<Logger> log_;
  std::shared_ptr<const void> object_;
  /// `reconcile` was called for the object.
  bool reconciled_ = false;
  bool used_status_ = false;
  bool released_ = false;
  bool lost_race_ = false;
  std::optional<StatusWriter> status_;
  bool prunes_ = true;
  std::set<std::pair<std::string, ObjectKey>> kept_;
};

}  // namespace kubeloop::detail
