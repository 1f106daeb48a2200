#pragma once

#include "loop/side_loop.hpp"
#include "manager/manager_core.hpp"

namespace kubeloop::detail {

class SpanExporter;

/// Takes a manager's spans to its collector, on a thread of its own.
class TraceExport {
 public:
  /// Null if tracing is off; otherwise it sets the core's tracer. Bad settings only give warnings.
  static std::unique_ptr<TraceExport> open(ManagerCore& core, const Loop& loop);

  explicit TraceExport(const Loop& loop);
  TraceExport(const TraceExport&) = delete;
  TraceExport& operator=(const TraceExport&) = delete;
  ~TraceExport();

  /// Until it is cancelled.
  Task<> run();
  /// Gives the spans that wait a moment to be sent.
  Task<> flush();

 private:
  SideLoop side_;
  std::unique_ptr<SpanExporter> exporter_;
};

}  // namespace kubeloop::detail
