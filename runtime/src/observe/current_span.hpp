// Which span a task runs in. Its executor carries that, so tasks that interleave keep their own.
#pragma once

#include "observe/tracer.hpp"

namespace kubeloop::detail {

/// Null in no span, and once the span has ended.
std::shared_ptr<OpenSpan> span_of(const Executor& executor);

/// A task that is spawned on the result is in no span, and `traced` starts a trace there.
Executor with_tracer(const Executor& executor, std::shared_ptr<Tracer> tracer);
/// Runs a task so. With a null tracer it gives the task as it is.
Task<> with_tracer(Task<> task, std::shared_ptr<Tracer> tracer);

/// A child of that span, or null if there is none or it is not sampled.
std::shared_ptr<OpenSpan> start_child_span(const Executor& executor, std::string_view name);

Task<> run_in_span(std::shared_ptr<OpenSpan> span, Task<> task);

/// Runs `task` in the span, notes its exception there, and ends the span. With a null span it gives
/// the task as it is.
template <class T>
Task<T> in_span(std::shared_ptr<OpenSpan> span, Task<T> task) {
  if (!span) return task;
  return wrapped(std::move(task), [kept = std::move(span)](Task<> inner) {
    return run_in_span(kept, std::move(inner));
  });
}

}  // namespace kubeloop::detail
