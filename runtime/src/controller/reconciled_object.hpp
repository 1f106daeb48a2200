#pragma once

#include "controller/reconcile_scope.hpp"
#include "controller/status_writer.hpp"

namespace kubeloop::detail {

/// The object of one reconcile: how it is read, and how its status, its finalizer and Events about
/// it are written.
class ReconciledObject {
 public:
  /// `key` must outlive it.
  ReconciledObject(ReconcileScope& scope, const ObjectKey& key) : scope_(scope), key_(key) {}

  /// Finds it in the cache, if the controller reconciles objects. Throws DecodeError for one that
  /// does not fit its type; only `status` and `record` work then.
  Task<> load();

  [[nodiscard]] bool exists() const { return entry_ != nullptr; }
  /// Null if the key names none.
  [[nodiscard]] const void* get() const { return object_.get(); }
  /// Throws InvalidArgument, which names `use`, if there is no object.
  [[nodiscard]] const ObjectMeta& metadata(std::string_view use) const;

  /// Throws InvalidArgument unless the controller has declared that it writes one.
  [[nodiscard]] StatusWriter& status();
  /// Null until `status` is called.
  [[nodiscard]] StatusWriter* used_status() { return status_ ? &*status_ : nullptr; }
  /// Makes `status` work for an object that could not be decoded. False if it has gone meanwhile.
  Task<bool> open_raw_status();

  [[nodiscard]] bool lacks_finalizer() const;
  [[nodiscard]] bool awaits_finalization() const;
  Task<> add_finalizer();
  Task<> release_finalizer();
  /// For a key that the cache has lost: an object that only left the view is told of its finalizer.
  Task<> warn_if_stranded();

  void record(EventType type, std::string reason, std::string message) const;

 private:
  [[nodiscard]] const Binding& primary() const { return *scope_.bindings().primary(); }
  [[nodiscard]] const FinalizerSpec& finalizer() const {
    return scope_.declaration().finalizer.value();
  }
  /// Empty if only the server knows.
  [[nodiscard]] std::optional<StoredStatus> stored_status() const;
  Task<RawJson> write_finalizers(const ObjectMeta& changed);
  void record(std::string_view uid, std::string_view version, EventType type, std::string reason,
              std::string message) const;

  ReconcileScope& scope_;
  const ObjectKey& key_;
  EntryRef entry_;
  std::shared_ptr<const void> object_;
  /// Set once a write has made the entry out of date.
  RawJson written_;
  std::optional<StatusWriter> status_;
};

}  // namespace kubeloop::detail
