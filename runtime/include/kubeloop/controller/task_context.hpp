#pragma once

#include <kubeloop/controller/context.hpp>

namespace kubeloop {

namespace detail {
Reconciliation& reads_of(TaskRun& run);
const Logger& log_of(TaskRun& run);
std::shared_ptr<const void> object_of(TaskRun& run);
Task<RawSnapshot> children_of(TaskRun& run, const TypeTable& table);
void trigger_from(TaskRun& run);
}  // namespace detail

/// What a task of `ObjectSetup::task` works with, for as long as it runs.
///
/// It reads as a Context does. But a task has no end at which to let go of what it has read, so an
/// object lives only while its Ref is held.
template <Object T>
class ObjectTaskContext : private Context {
 public:
  /// For the library's own use.
  explicit ObjectTaskContext(detail::TaskRun& run) : Context(detail::reads_of(run)), task_(run) {}

  using Context::app;
  using Context::client;
  using Context::cluster;
  using Context::epoch;
  using Context::find;
  using Context::get;
  using Context::is_installed;
  using Context::key;
  using Context::list;
  using Context::now;

  /// The task's object, as the cache holds it now. Never null, and never one with another UID.
  [[nodiscard]] Ref<T> object() const {
    return std::static_pointer_cast<const T>(detail::object_of(task_));
  }
  /// The children of that kind that it controls.
  template <Object Child>
  Task<Snapshot<Child>> owned() const {
    return detail::as_snapshot<Child>(detail::children_of(task_, *detail::table_of<Child>()));
  }
  /// Has the object reconciled, at once also if it is backing off.
  void trigger() const { detail::trigger_from(task_); }
  /// A log whose lines name the controller, the key and the task.
  [[nodiscard]] const Logger& log() const { return detail::log_of(task_); }

 private:
  detail::TaskRun& task_;
};

}  // namespace kubeloop
