#include "controller/object_tasks.hpp"

#include <bit>
#include <kubeloop/controller/task_context.hpp>
#include <kubeloop/object/finalizers.hpp>

#include "base/backoff.hpp"
#include "client/decoded_object.hpp"
#include "controller/context_sources.hpp"
#include "controller/exception_text.hpp"
#include "controller/reconciliation.hpp"
#include "loop/children.hpp"

namespace kubeloop::detail {
namespace {

constexpr Duration first_task_restart = std::chrono::seconds(1);
constexpr Duration longest_task_restart = std::chrono::seconds(30);
/// A task that fails after running for this long counts as failing for the first time.
constexpr Duration sound_task_run = std::chrono::minutes(1);

Trigger trigger_of(const TaskSpec& task) {
  return {.cause = Trigger::Cause::task, .task = task.name};
}

}  // namespace

/// One run of one task, from its start to its end or failure.
class TaskRun {
 public:
  TaskRun(ObjectTasks& tasks, ObjectTasks::Life& life, const TaskSpec& spec)
      : tasks_(tasks),
        life_(life),
        spec_(spec),
        reads_(tasks.place_, life.entry->key(), {}, 0, life.hold) {
    reads_.scope().keep_nothing();
  }

  [[nodiscard]] Reconciliation& reads() { return reads_; }

  [[nodiscard]] const Logger& log() {
    if (!log_) {
      log_ = tasks_.place_.log.with({{"key", reads_.key().to_string()}, {"task", spec_.name}});
    }
    return *log_;
  }

  [[nodiscard]] std::shared_ptr<const void> object() {
    // On a further loop, word of a change comes later than the change.
    EntryRef newest = tasks_.wanted(reads_.key());
    if (newest && newest->uid() == life_.entry->uid()) life_.entry = std::move(newest);
    return life_.entry->detail_object();
  }

  Task<RawSnapshot> children(const TypeTable& table) {
    const ObjectMeta owner{.namespace_ = reads_.key().namespace_,
                           .uid = std::string(life_.entry->uid())};
    const ObjectKey whole{.namespace_ = owner.namespace_};
    const BindingList bindings = bindings_of_children(reads_.scope(), {&table}, "list");
    for (const auto& binding : bindings) co_await reads_.scope().wait_to_read(*binding, whole);
    RawSnapshot found;
    for (const auto& binding : bindings) merge_into(found, binding->controlled_by(owner));
    co_return found;
  }

  void trigger() const {
    if (!life_.cancelled) tasks_.links_.trigger(reads_.key(), trigger_of(spec_));
  }

 private:
  ObjectTasks& tasks_;
  ObjectTasks::Life& life_;
  const TaskSpec& spec_;
  Reconciliation reads_;
  std::optional<Logger> log_;
};

Reconciliation& reads_of(TaskRun& run) { return run.reads(); }
const Logger& log_of(TaskRun& run) { return run.log(); }
std::shared_ptr<const void> object_of(TaskRun& run) { return run.object(); }
Task<RawSnapshot> children_of(TaskRun& run, const TypeTable& table) { return run.children(table); }
void trigger_from(TaskRun& run) { run.trigger(); }

/// Counts a task for as long as its coroutine exists, also one that is cancelled before it runs.
class ObjectTasks::Presence {
 public:
  Presence(ObjectTasks& tasks, Life& life, const Gauge& gauge)
      : tasks_(tasks), life_(life), gauge_(gauge) {
    ++life_.running;
    ++tasks_.starting_;
    gauge_.add(1);
  }
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
  ~Presence() {
    started();
    gauge_.add(-1);
    --life_.running;
    tasks_.drop_if_over(life_);
  }

  void started() {
    if (!std::exchange(started_, true)) --tasks_.starting_;
  }

 private:
  ObjectTasks& tasks_;
  Life& life_;
  const Gauge& gauge_;
  bool started_ = false;
};

ObjectTasks::ObjectTasks(const Workplace& reconciles, Links links)
    : place_(static_cast<const Equipment&>(reconciles)), links_(std::move(links)) {
  const Declaration& declaration = place_.declaration();
  for (const TaskSpec& task : declaration.tasks) {
    const MetricLabels labels{{"controller", declaration.name}, {"task", task.name}};
    meters_.push_back(
        {declaration.metrics.gauge("kubeloop_object_tasks",
                                   "Objects' tasks that run, or wait to be started.", labels),
         declaration.metrics.counter("kubeloop_object_task_failures_total",
                                     "Times that an object's task threw.", labels)});
  }
}

void ObjectTasks::begin(Children& group) {
  group_ = &group;
  for (const ObjectKey& key : std::exchange(early_, {})) object_changed(key);
}

void ObjectTasks::stop() {
  stopped_ = true;
  stop_where([](const ObjectKey& /*key*/) { return true; });
}

void ObjectTasks::stop_where(const std::function<bool(const ObjectKey&)>& has_left) {
  for (auto next = lives_.begin(); next != lives_.end();) {
    auto& [key, life] = *next++;
    if (!has_left(key)) continue;
    life.has_successor = false;
    cancel(life);
  }
}

std::vector<ObjectKey> ObjectTasks::keys() const {
  std::vector<ObjectKey> all;
  all.reserve(lives_.size());
  for (const auto& [key, life] : lives_) all.push_back(key);
  return all;
}

EntryRef ObjectTasks::wanted(const ObjectKey& key) const {
  if (place_.share && !place_.share->is_open(key)) return nullptr;
  const Declaration& declaration = place_.declaration();
  EntryRef entry = place_.bindings->primary()->find(key);
  if (!entry || !entry->is_readable()) return nullptr;
  if (!entry->is_deleting() || declaration.reconciles_deleting) return entry;
  if (!declaration.finalizer) return nullptr;
  try {
    const std::shared_ptr<const void> object = entry->detail_object();
    const ObjectMeta& metadata = metadata_of(*declaration.primary->view.table, object.get());
    return has_finalizer(metadata, declaration.finalizer->name) ? entry : nullptr;
  } catch (const NoRoomToDecode&) {
    // It may have the finalizer.
    return entry;
  }
}

void ObjectTasks::object_changed(const ObjectKey& key) {
  if (stopped_ || meters_.empty()) return;
  if (group_ == nullptr) return early_.push_back(key);
  EntryRef entry = wanted(key);
  const auto found = lives_.find(key);
  if (found == lives_.end()) {
    if (entry) start(entry);
    return;
  }
  Life& life = found->second;
  if (entry && !life.cancelled && entry->uid() == life.entry->uid()) {
    life.entry = std::move(entry);
  } else {
    life.has_successor = true;
    cancel(life);
  }
}

void ObjectTasks::start(const EntryRef& entry) {
  std::shared_ptr<BucketHold> hold = place_.share ? place_.share->hold_for(entry->key()) : nullptr;
  // On a further loop, the bucket can close at any moment.
  if (place_.share && !hold) return;
  Life& life = lives_.emplace(entry->key(), Life{entry, std::move(hold)}).first->second;
  const Duration delay = starts_.reserve(place_.loop.now());
  const Executor executor = links_.executor_for(entry->key());
  for (std::size_t index = 0; index < meters_.size(); ++index) {
    auto presence = std::make_unique<Presence>(*this, life, meters_[index].running);
    life.handles.push_back(
        group_->spawn(keep_running(std::move(presence), life, index, delay), executor));
  }
}

void ObjectTasks::cancel(Life& life) {
  life.cancelled = true;
  for (const TaskHandle& handle : life.handles) handle.cancel();
  drop_if_over(life);
}

// A life whose tasks have all returned stays, so that they are not started again.
void ObjectTasks::drop_if_over(Life& life) {
  if (!life.cancelled || life.running > 0) return;
  const ObjectKey key = life.entry->key();
  const bool has_successor = life.has_successor;
  lives_.erase(key);
  if (has_successor) object_changed(key);
  links_.ended(key);
}

Task<> ObjectTasks::keep_running(std::unique_ptr<Presence> presence, Life& life, std::size_t index,
                                 Duration delay) {
  if (delay > Duration::zero()) co_await sleep_for(delay);
  presence->started();
  const TaskSpec& spec = place_.declaration().tasks[index];
  for (int failures = 0;;) {
    const TimePoint began = place_.loop.now();
    std::optional<std::string> error;
    try {
      TaskRun run(*this, life, spec);
      run.reads().scope().check_hold();
      co_await spec.run(run);
      co_return;
    } catch (const CacheUnavailable& unavailable) {
      if (!unavailable.is_loading()) error = unavailable.what();
    } catch (...) {
      error = current_exception_text();
    }
    // A task that was cancelled ends here, whatever it threw.
    co_await yield();
    if (place_.loop.now() - began >= sound_task_run) failures = 0;
    const Duration pause = doubled_delay(first_task_restart, longest_task_restart, failures);
    if (error) report_failure(life, index, *error, ++failures);
    co_await sleep_for(place_.loop.jitter(pause, 0.1));
  }
}

void ObjectTasks::report_failure(const Life& life, std::size_t index, const std::string& error,
                                 int failures) {
  const TaskSpec& spec = place_.declaration().tasks[index];
  const ObjectKey& key = life.entry->key();
  meters_[index].failures.add();
  // A poll that fails has often found just what it was looking for.
  links_.trigger(key, trigger_of(spec));

  const bool is_news = std::has_single_bit(static_cast<unsigned>(failures));
  const auto left_out = is_news ? place_.failures.admit(place_.loop.now()) : std::nullopt;
  const Logger& log = place_.log;
  const Logger told = left_out.value_or(0) > 0 ? log.with({{"not_logged", *left_out}}) : log;
  told.log(
      left_out ? LogLevel::error : LogLevel::debug, "a task failed, and will be started again",
      {{"key", key.to_string()}, {"task", spec.name}, {"error", error}, {"failures", failures}});
}

}  // namespace kubeloop::detail
