#pragma once

#include <deque>
#include <functional>
#include <kubeloop/observe/metrics.hpp>
#include <mutex>

#include "observe/trace_settings.hpp"

namespace kubeloop::detail {

/// Counts the spans that never arrive, for one of a few reasons.
Counter dropped_spans(const Metrics& metrics, const std::string& reason);

/// The encoded spans that wait for the exporter. Safe from any thread, and never waits for room.
class SpanQueue {
 public:
  /// The queue is also full when it holds this much for each of its places.
  static constexpr std::size_t bytes_for_each = 4096;

  SpanQueue(const BatchSettings& settings, const Metrics& metrics);

  /// Drops the span if the queue is full.
  void push(std::string span);
  /// The oldest spans: one batch, or what there is.
  [[nodiscard]] std::vector<std::string> take();
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool has_full_batch() const;

  /// `wake` is called, under the queue's lock, for the first span and when a batch becomes full.
  void listen(std::function<void()> wake);

 private:
  [[nodiscard]] bool fills_batch() const;

  BatchSettings settings_;
  Counter dropped_;
  mutable std::mutex mutex_;
  std::deque<std::string> spans_;
  std::size_t bytes_ = 0;
  std::function<void()> wake_;
};

}  // namespace kubeloop::detail
