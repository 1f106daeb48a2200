#include "observe/current_span.hpp"

#include <typeinfo>

#include "loop/children.hpp"
#include "observe/tagged_executor.hpp"

namespace kubeloop {
namespace detail {
namespace {

struct TracedTask {
  std::shared_ptr<Tracer> tracer;
  /// May be null.
  std::shared_ptr<OpenSpan> span;

  template <class Function>
  void resume(Function& function) const {
    std::move(function)();
  }
};

using TracedExecutor = TaggedExecutor<TracedTask>;

const TracedExecutor* as_traced(const Executor& executor) {
  return executor.target_type() == typeid(TracedExecutor) ? executor.target<TracedExecutor>()
                                                          : nullptr;
}

Executor traced_executor(const Executor& executor, TracedTask task) {
  const TracedExecutor* outer = as_traced(executor);
  return TracedExecutor(outer != nullptr ? outer->inner() : executor,
                        std::make_shared<const TracedTask>(std::move(task)));
}

Task<> complete_traced(Task<> task, bool& completed) {
  co_await std::move(task);
  completed = true;
}

/// A coroutine cannot change its executor, so this spawns one.
Task<> run_tagged(TracedTask tag, Task<> task) {
  const Executor executor = co_await boost::asio::this_coro::executor;
  const auto children = std::make_shared<Children>(executor);
  bool completed = false;
  children->spawn(complete_traced(std::move(task), completed),
                  traced_executor(executor, std::move(tag)));
  co_await children->join(Children::OnCancel::pass_on);
  if (!completed) throw_cancelled();
}

}  // namespace

std::shared_ptr<OpenSpan> span_of(const Executor& executor) {
  const TracedExecutor* traced = as_traced(executor);
  if (traced == nullptr) return nullptr;
  const std::shared_ptr<OpenSpan>& span = traced->tag().span;
  return span && !span->has_ended() ? span : nullptr;
}

Executor with_tracer(const Executor& executor, std::shared_ptr<Tracer> tracer) {
  return traced_executor(executor, {std::move(tracer), nullptr});
}

Task<> with_tracer(Task<> task, std::shared_ptr<Tracer> tracer) {
  if (!tracer) return task;
  return run_tagged({std::move(tracer), nullptr}, std::move(task));
}

std::shared_ptr<OpenSpan> start_child_span(const Executor& executor, std::string_view name) {
  const std::shared_ptr<OpenSpan> parent = span_of(executor);
  if (!parent || !parent->is_sampled()) return nullptr;
  return std::make_shared<OpenSpan>(*parent, SpanStart{.name = name});
}

Task<> run_in_span(std::shared_ptr<OpenSpan> span, Task<> task) {
  TracedTask tag{span->tracer(), span};
  try {
    co_await run_tagged(std::move(tag), std::move(task));
  } catch (...) {
    span->fail(std::current_exception());
    span->end();
    throw;
  }
  span->end();
}

Task<> run_traced(std::string name, Task<> task) {
  const Executor executor = co_await boost::asio::this_coro::executor;
  const TracedExecutor* traced = as_traced(executor);
  std::shared_ptr<OpenSpan> span;
  if (span_of(executor)) {
    span = start_child_span(executor, name);
  } else if (traced != nullptr) {
    span = std::make_shared<OpenSpan>(traced->tag().tracer, Loop(traced->inner()),
                                      SpanStart{.name = name});
  }
  co_await in_span(std::move(span), std::move(task));
}

}  // namespace detail

Task<Span> this_span() {
  Span current;
  current.span_ = detail::span_of(co_await boost::asio::this_coro::executor);
  co_return current;
}

void Span::keep(std::string_view name, detail::AttributeValue value) const {
  if (span_) span_->set(name, std::move(value));
}

std::string Span::traceparent() const {
  return span_ && span_->tracer()->settings().propagates ? span_->context().traceparent() : "";
}

}  // namespace kubeloop
