#include "observe/span_queue.hpp"

namespace kubeloop::detail {

Counter dropped_spans(const Metrics& metrics, const std::string& reason) {
  return metrics.counter("kubeloop_dropped_spans_total",
                         "Spans that the collector did not get, or did not take.",
                         {{"reason", reason}});
}

SpanQueue::SpanQueue(const BatchSettings& settings, const Metrics& metrics)
    : settings_(settings), dropped_(dropped_spans(metrics, "queue_full")) {}

void SpanQueue::push(std::string span) {
  span.shrink_to_fit();
  const std::scoped_lock lock(mutex_);
  if (spans_.size() >= settings_.most_waiting ||
      bytes_ >= settings_.most_waiting * bytes_for_each) {
    return dropped_.add();
  }
  const bool was_full = fills_batch();
  bytes_ += span.size();
  spans_.push_back(std::move(span));
  if (wake_ && (spans_.size() == 1 || fills_batch() != was_full)) wake_();
}

std::vector<std::string> SpanQueue::take() {
  std::vector<std::string> batch;
  std::size_t taken = 0;
  const std::scoped_lock lock(mutex_);
  while (!spans_.empty() && batch.size() < settings_.size &&
         taken < settings_.size * bytes_for_each) {
    taken += spans_.front().size();
    batch.push_back(std::move(spans_.front()));
    spans_.pop_front();
  }
  bytes_ -= taken;
  return batch;
}

std::size_t SpanQueue::size() const {
  const std::scoped_lock lock(mutex_);
  return spans_.size();
}

bool SpanQueue::has_full_batch() const {
  const std::scoped_lock lock(mutex_);
  return fills_batch();
}

bool SpanQueue::fills_batch() const {
  return spans_.size() >= settings_.size || bytes_ >= settings_.size * bytes_for_each;
}

void SpanQueue::listen(std::function<void()> wake) {
  const std::scoped_lock lock(mutex_);
  wake_ = std::move(wake);
}

}  // namespace kubeloop::detail
