#include "observe/queue_metrics.hpp"

#include <algorithm>

namespace kubeloop::detail {
namespace {

const std::vector<double>& queue_time_buckets() {
  static const std::vector<double> bounds{1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3,
                                          1e-2, 1e-1, 1,    10,   100,  1000};
  return bounds;
}

double queue_seconds(Duration time) { return std::chrono::duration<double>(time).count(); }

using TimedKeys = std::vector<std::pair<TimePoint, ObjectKey>>;

JsonObject describe_keys(TimedKeys keys, TimePoint now) {
  constexpr std::size_t most_keys = 50;
  const std::size_t shown = std::min(keys.size(), most_keys);
  std::ranges::partial_sort(keys, keys.begin() + static_cast<std::ptrdiff_t>(shown));
  JsonArray first;
  for (std::size_t index = 0; index < shown; ++index) {
    const auto& [time, key] = keys[index];
    first.push_back(
        JsonObject{{"key", key.to_string()}, {"seconds", queue_seconds(abs(time - now))}});
  }
  return {{"count", keys.size()}, {"first", std::move(first)}};
}

}  // namespace

QueueMetrics::QueueMetrics(Metrics metrics, const std::string& controller)
    : metrics_(std::move(metrics)),
      labels_{{"controller", controller}, {"name", controller}},
      adds_(metrics_.counter("workqueue_adds_total", "Keys that joined the queue.", labels_)),
      retries_(metrics_.counter("workqueue_retries_total", "Keys that were queued after a failure.",
                                labels_)),
      waits_(metrics_.histogram("workqueue_queue_duration_seconds",
                                "How long a key was due before it ran.", labels_,
                                queue_time_buckets())),
      runs_(metrics_.histogram("workqueue_work_duration_seconds", "How long a key ran.", labels_,
                               queue_time_buckets())) {}

QueueMetrics::Record::~Record() {
  if (owner_ == nullptr) return;
  const std::scoped_lock lock(owner_->mutex_);
  unlink();
}

void QueueMetrics::enter(Records& records, Record& record, const ObjectKey& key, TimePoint time) {
  record.unlink();
  record.owner_ = this;
  record.key_ = &key;
  record.time_ = time;
  records.push_back(record);
}

void QueueMetrics::added(Record& record, const ObjectKey& key, int priority, TimePoint due) {
  const std::scoped_lock lock(mutex_);
  if (record.is_linked()) {
    record.priority_ = std::max(priority, record.priority_);
    record.time_ = std::min(due, record.time_);
    return;
  }
  adds_.add();
  record.priority_ = priority;
  enter(waiting_, record, key, due);
}

TimePoint QueueMetrics::due_since(const Record& record, TimePoint now) const {
  const std::scoped_lock lock(mutex_);
  return record.is_linked() ? std::min(record.time_, now) : now;
}

void QueueMetrics::taken(Record& record, const ObjectKey& key, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  if (record.is_linked()) waits_.observe(std::max(now - record.time_, Duration::zero()));
  enter(running_, record, key, now);
}

void QueueMetrics::finished(Record& record, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  runs_.observe(now - record.time_);
  record.unlink();
  record.owner_ = nullptr;
}

void QueueMetrics::dropped() {
  const std::scoped_lock lock(mutex_);
  waiting_.clear();
}

void QueueMetrics::refresh(TimePoint now) {
  const std::scoped_lock lock(mutex_);
  std::map<int, double> depths;
  for (const int priority : reported_priorities_) depths[priority] = 0;
  for (const Record& waiting : waiting_) {
    if (waiting.time_ <= now) ++depths[waiting.priority_];
  }
  for (const auto& [priority, depth] : depths) {
    reported_priorities_.insert(priority);
    MetricLabels labels = labels_;
    labels["priority"] = std::to_string(priority);
    metrics_.gauge("workqueue_depth", "Keys that are due.", labels).set(depth);
  }

  Duration total{};
  Duration longest{};
  for (const Record& run : running_) {
    total += std::max(now - run.time_, Duration::zero());
    longest = std::max(longest, now - run.time_);
  }
  metrics_
      .gauge("workqueue_unfinished_work_seconds", "How long the running keys have run, together.",
             labels_)
      .set(queue_seconds(total));
  metrics_
      .gauge("workqueue_longest_running_processor_seconds",
             "How long the oldest running key has run.", labels_)
      .set(queue_seconds(longest));
}

JsonObject QueueMetrics::describe(TimePoint now) const {
  TimedKeys running;
  TimedKeys due;
  TimedKeys delayed;
  {
    const std::scoped_lock lock(mutex_);
    for (const Record& run : running_) running.emplace_back(run.time_, *run.key_);
    for (const Record& waiting : waiting_) {
      (waiting.time_ <= now ? due : delayed).emplace_back(waiting.time_, *waiting.key_);
    }
  }
  return {{"running", describe_keys(std::move(running), now)},
          {"due", describe_keys(std::move(due), now)},
          {"delayed", describe_keys(std::move(delayed), now)}};
}

}  // namespace kubeloop::detail
