// Makes spans, and queues them when they end. Everything here is safe from any thread.
#pragma once

#include <exception>
#include <kubeloop/loop/loop.hpp>

#include "observe/span_queue.hpp"

namespace kubeloop::detail {

/// What all spans of one manager share. Where tracing is off there is none.
class Tracer {
 public:
  Tracer(TraceSettings settings, const Metrics& metrics)
      : settings_(std::move(settings)), queue_(settings_.batch, metrics) {}

  [[nodiscard]] const TraceSettings& settings() const { return settings_; }
  [[nodiscard]] SpanQueue& queue() { return queue_; }

 private:
  TraceSettings settings_;
  SpanQueue queue_;
};

struct SpanStart {
  std::string_view name{};
  SpanKind kind = SpanKind::internal;
  /// Empty means now.
  std::optional<TimePoint> at{};
};

/// A span from its start. One that is not sampled records nothing, and only hands that choice on.
class OpenSpan {
 public:
  /// The first of this process in its trace. `caller` has the headers of the request that it
  /// serves.
  OpenSpan(std::shared_ptr<Tracer> tracer, Loop loop, const SpanStart& start,
           const Headers& caller = {});
  OpenSpan(const OpenSpan& parent, const SpanStart& start);

  [[nodiscard]] const std::shared_ptr<Tracer>& tracer() const { return tracer_; }
  [[nodiscard]] const TraceContext& context() const { return data_.context; }
  [[nodiscard]] bool is_sampled() const { return context().sampled; }
  [[nodiscard]] bool has_ended() const;
  /// Adds the headers that make a request's server join in.
  void pass_on(Headers& headers) const;
  /// With the ids of the trace and the span on each line, if there is a trace to look up.
  [[nodiscard]] Logger named_in(const Logger& log) const;

  void set(std::string_view name, AttributeValue value);
  /// `type` is one of few, and no message.
  void fail(std::string type);
  /// By the exception's type, since its message may quote anything. A cancellation is no failure.
  void fail(const std::exception_ptr& failure);
  /// Only the first call counts.
  void end();

 private:
  void begin(const SpanStart& start);
  [[nodiscard]] WallTime on_calendar(TimePoint time) const;

  std::shared_ptr<Tracer> tracer_;
  Loop loop_;
  /// Read once for each trace, so that a clock that is set does not tear it apart.
  Duration calendar_offset_;
  mutable std::mutex mutex_;
  SpanData data_;
  bool ended_ = false;
};

}  // namespace kubeloop::detail
