#include <array>
#include <string_view>

#include <boost/algorithm/string/replace.hpp>

#include "observe/monitoring.hpp"

namespace kubeloop::detail {
namespace {

struct AlertRule {
  std::string_view name;
  std::string_view severity;
  /// JOB stands for the operator's series.
  std::string_view condition;
  /// How long the condition must hold.
  std::string_view lasts;
  std::string_view summary;
  std::string_view advice;
};

// clang-format off
constexpr std::array<AlertRule, 16> operator_alerts{{
    {"OperatorDown", "critical",
     "sum by (job) (up{JOB}) == 0 or absent(up{JOB})", "10m",
     "No replica of {{ $labels.job }} can be scraped.",
     "Look at its Pods. If they run, check that Prometheus scrapes them under this job name."},
    {"OperatorHasNoLeader", "critical",
     "max by (job, namespace, name) (leader_election_master_status{JOB}) == 0", "5m",
     "No replica of {{ $labels.job }} holds the Lease {{ $labels.name }}.",
     "The replicas' logs say what they wait for."},
    {"OperatorShardsUnheld", "critical",
     "min by (job, namespace) (kubeloop_shard_unheld_buckets{JOB}) > 0", "5m",
     "{{ $value }} buckets of {{ $labels.job }} have no replica.",
     "Their objects are not reconciled. /debug/shards lists them."},
    {"OperatorWebhookFails", "critical",
     R"(sum by (job, namespace, webhook) (rate(kubeloop_webhook_reviews_total{JOB, outcome="failed"}[5m])) > 0)", "10m",
     "The webhook {{ $labels.webhook }} of {{ $labels.job }} keeps failing.",
     "Requests for its kind may be refused. The log has the cause."},
    {"OperatorWebhookCaExpires", "warning",
     "min by (job, namespace) (kubeloop_webhook_ca_expiry_timestamp_seconds{JOB} > 0) - time() < 14 * 86400", "1h",
     "The CA of the webhooks of {{ $labels.job }} expires in {{ $value | humanizeDuration }}.",
     "By default it is renewed months before. The log says what keeps the operator from that."},
    {"OperatorReconcilesFail", "warning",
     "sum by (job, namespace, controller) (rate(controller_runtime_reconcile_errors_total{JOB}[30m])) / "
     "sum by (job, namespace, controller) (rate(controller_runtime_reconcile_total{JOB}[30m])) > 0.25", "45m",
     "{{ $value | humanizePercentage }} of the reconciles of {{ $labels.controller }} fail.",
     "The log gives each key and its error."},
    {"OperatorReconcileHangs", "warning",
     "kubeloop_hung_reconciles{JOB} > 0", "10m",
     "The reconcile of {{ $labels.key }} by {{ $labels.controller }} does not end.",
     "Other keys may be waiting for it. Give the controller a setup.timeout."},
    {"OperatorQueueIsSlow", "warning",
     "sum by (job, namespace, controller) (rate(workqueue_queue_duration_seconds_sum{JOB}[5m])) / "
     "sum by (job, namespace, controller) (rate(workqueue_queue_duration_seconds_count{JOB}[5m])) > 60", "30m",
     "The keys of {{ $labels.controller }} wait {{ $value | humanizeDuration }} for their turn.",
     "Raise its concurrency, or find out from a trace what makes its reconciles slow."},
    {"OperatorHotLoop", "warning",
     "sum by (job, namespace, controller) (increase(kubeloop_hot_loops_total{JOB}[5m])) > 0", "10m",
     "{{ $labels.controller }} reconciles in circles.",
     "The log names the object, the field that flips and its other writer."},
    {"OperatorLoopBlocked", "warning",
     "sum by (job, namespace, controller) (increase(kubeloop_blocked_loops_total{JOB}[15m])) > 2", "0s",
     "{{ $labels.controller }} keeps blocking its loop.",
     "The log names the key. Wrap slow calls in blocking()."},
    {"OperatorCacheFails", "warning",
     "max by (job, namespace, cluster, resource) (kubeloop_cache_failing_seconds{JOB}) > 300", "0s",
     "{{ $labels.job }} cannot list or watch {{ $labels.resource }}.",
     "It works with old data, or not at all. /readyz?verbose gives the reason."},
    {"OperatorCannotDecode", "warning",
     "sum by (job, namespace, cluster, resource) (increase(kubeloop_cache_decode_failures_total{JOB}[1h])) > 0", "0s",
     "Some {{ $labels.resource }} do not fit the types of {{ $labels.job }}.",
     "They are not reconciled. The log names each object and its field."},
    {"OperatorApiRequestsFail", "warning",
     R"(sum by (job, namespace, host) (rate(rest_client_requests_total{JOB, code=~"401|403|429|5..|<error>"}[5m])) / )"
     "sum by (job, namespace, host) (rate(rest_client_requests_total{JOB}[5m])) > 0.1", "15m",
     "{{ $value | humanizePercentage }} of the requests of {{ $labels.job }} to {{ $labels.host }} fail.",
     "Check the API server, and the operator's credentials and roles."},
    {"OperatorApiRequestsAreSlow", "warning",
     "histogram_quantile(0.9, sum by (job, namespace, host, le) (rate(rest_client_request_duration_seconds_bucket{JOB}[5m]))) > 2", "15m",
     "A tenth of the requests of {{ $labels.job }} to {{ $labels.host }} take over 2 s.",
     "Check the API server, its priority levels and its webhooks."},
    {"OperatorTasksFail", "warning",
     "sum by (job, namespace, controller, task) (increase(kubeloop_object_task_failures_total{JOB}[30m])) > 0", "45m",
     "The task {{ $labels.task }} of {{ $labels.controller }} keeps failing.",
     "The log gives each key and its error."},
    {"OperatorDropsSpans", "info",
     "sum by (job, namespace, reason) (rate(kubeloop_dropped_spans_total{JOB}[5m])) > 0", "15m",
     "{{ $labels.job }} drops spans: {{ $labels.reason }}.",
     "Check the collector, or sample fewer traces."},
}};
// clang-format on

}  // namespace

Json alert_rules(const std::string& job) {
  // PromQL reads a JSON string.
  const std::string series = "job=" + write_json(Json(job));
  JsonArray rules;
  for (const AlertRule& alert : operator_alerts) {
    JsonObject rule{{"alert", alert.name},
                    {"expr", boost::replace_all_copy(std::string(alert.condition), "JOB", series)},
                    {"for", alert.lasts}};
    rule["labels"].emplace_object()["severity"] = alert.severity;
    rule["annotations"] = JsonObject{{"summary", alert.summary}, {"description", alert.advice}};
    rules.push_back(std::move(rule));
  }
  JsonObject file;
  file["groups"].emplace_array().push_back(JsonObject{{"name", job}, {"rules", std::move(rules)}});
  return file;
}

}  // namespace kubeloop::detail
