#include "controller/reconcile_span.hpp"

#include "controller/reconciliation.hpp"
#include "observe/current_span.hpp"

namespace kubeloop::detail {
namespace {

std::string traced_triggers(std::span<const Trigger> triggers) {
  std::string text;
  for (const Trigger& trigger : triggers) {
    if (!text.empty()) text += "; ";
    // The paths of a Secret's fields have the names of its entries.
    const bool hides_fields = trigger.kind == "Secret" && trigger.cause == Trigger::Cause::updated;
    text += hides_fields ? "Secret " + trigger.key.to_string() + " updated" : trigger.to_string();
  }
  return text;
}

Task<ReconcileReport> perform_and_describe(Reconciliation& run, OpenSpan& span) {
  ReconcileReport report = co_await run.perform();
  span.set("kubeloop.outcome", std::string(report.outcome_name()));
  co_return report;
}

}  // namespace

Task<ReconcileReport> perform_traced(std::shared_ptr<Tracer> tracer, Reconciliation& run,
                                     TimePoint due) {
  const ReconcileScope& scope = run.scope();
  const std::string& controller = scope.declaration().name;
  const std::string name = "reconcile " + controller;
  const auto span = std::make_shared<OpenSpan>(std::move(tracer), scope.place().loop,
                                               SpanStart{.name = name, .at = due});
  if (span->is_sampled()) {
    OpenSpan(*span, {.name = "queue", .at = due}).end();
    span->set("kubeloop.controller", controller);
    if (!scope.cluster().empty()) span->set("kubeloop.cluster", scope.cluster());
    span->set("kubeloop.key", run.key().to_string());
    span->set("kubeloop.trigger", traced_triggers(run.triggers()));
    span->set("kubeloop.retries", std::int64_t{run.retries()});
    run.trace_in(span);
  }
  return in_span(span, perform_and_describe(run, *span));
}

}  // namespace kubeloop::detail
