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

void QueueMetrics::added(const ObjectKey& key, int priority, TimePoint due) {
  const std::scoped_lock lock(mutex_);
  const auto [place, fresh] = waiting_.try_emplace(key, Waiting{priority, due});
  if (fresh) adds_.add();
  place->second = {std::max(priority, place->second.priority), std::min(due, place->second.due)};
}

void QueueMetrics::taken(const ObjectKey& key, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  if (const auto entry = waiting_.extract(key)) {
    waits_.observe(std::max(now - entry.mapped().due, Duration::zero()));
  }
  running_.insert_or_assign(key, now);
}

void QueueMetrics::finished(const ObjectKey& key, TimePoint now) {
  const std::scoped_lock lock(mutex_);
  if (const auto entry = running_.extract(key)) runs_.observe(now - entry.mapped());
}

void QueueMetrics::dropped() {
  const std::scoped_lock lock(mutex_);
  waiting_.clear();
}

void QueueMetrics::refresh(TimePoint now) {
  const std::scoped_lock lock(mutex_);
  std::map<int, double> depths;
  for (const int priority : reported_priorities_) depths[priority] = 0;
  for (const auto& [key, waiting] : waiting_) {
    if (waiting.due <= now) ++depths[waiting.priority];
  }
  for (const auto& [priority, depth] : depths) {
    reported_priorities_.insert(priority);
    MetricLabels labels = labels_;
    labels["priority"] = std::to_string(priority);
    metrics_.gauge("workqueue_depth", "Keys that are due.", labels).set(depth);
  }

  Duration total{};
  Duration longest{};
  for (const auto& [key, since] : running_) {
    total += std::max(now - since, Duration::zero());
    longest = std::max(longest, now - since);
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
    for (const auto& [key, since] : running_) running.emplace_back(since, key);
    for (const auto& [key, waiting] : waiting_) {
      (waiting.due <= now ? due : delayed).emplace_back(waiting.due, key);
    }
  }
  return {{"running", describe_keys(std::move(running), now)},
          {"due", describe_keys(std::move(due), now)},
          {"delayed", describe_keys(std::move(delayed), now)}};
}

}  // namespace kubeloop::detail
