#pragma once

#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/signal.hpp>

#include "observe/tracer.hpp"

namespace kubeloop::detail {

/// Sends a tracer's spans to a collector, one batch at a time. Use it on one loop.
class SpanExporter {
 public:
  /// How long the collector gets for the last spans.
  static constexpr Duration last_chance = std::chrono::milliseconds(250);

  SpanExporter(Loop loop, std::shared_ptr<Tracer> tracer, std::shared_ptr<RoundTripper> collector,
               const Metrics& metrics, Logger log);

  /// Until it is cancelled. No failure of the collector ends it.
  Task<> run();
  /// Has `run` send all that waits, and returns when it has. Gives up after `last_chance`, and at
  /// once for a collector that fails, or that has had a request for as long already.
  Task<> flush();

 private:
  /// How one request ended.
  struct Attempt {
    /// Empty if the collector took the batch.
    std::string failure{};
    std::size_t rejected = 0;
    /// If it is worth another try: the wait that the collector asks for, or zero.
    std::optional<Duration> retry_after{};
  };

  Task<> wait_for_batch();
  Task<> deliver(std::vector<std::string> spans);
  [[nodiscard]] HttpRequest request_for(std::span<const std::string> spans) const;
  Task<Attempt> try_once(HttpRequest request, Duration limit);
  Task<Attempt> exchange(HttpRequest request);
  /// Logs when trouble begins, and when it ends.
  void report(const Attempt& attempt);

  Loop loop_;
  std::shared_ptr<Tracer> tracer_;
  std::shared_ptr<RoundTripper> collector_;
  Logger log_;
  Counter exported_;
  Counter failed_;
  Counter rejected_;
  /// Shared with the calls that other threads post.
  std::shared_ptr<Signal> changed_ = std::make_shared<Signal>();
  std::optional<TimePoint> sending_since_;
  bool failing_ = false;
  bool has_warned_of_rejects_ = false;
  bool flushing_ = false;
};

}  // namespace kubeloop::detail
