#include <fmt/core.h>

#include <string_view>
#include <vector>

#include "observe/monitoring.hpp"

namespace kubeloop::detail {
namespace {

struct DashboardGraph {
  std::string_view title;
  /// In Grafana's words.
  std::string_view unit;
  std::string query;
  std::string_view legend;
};

struct DashboardRow {
  std::string_view title;
  std::vector<DashboardGraph> graphs;
};

/// A metric's series in the job that the viewer has chosen.
std::string chosen_series(std::string_view metric) {
  return fmt::format(R"({}{{job="$job", namespace=~"$namespace"}})", metric);
}

std::string sum_query(std::string_view labels, std::string_view gauge) {
  return fmt::format("sum by ({}) ({})", labels, chosen_series(gauge));
}

std::string max_query(std::string_view labels, std::string_view gauge) {
  return fmt::format("max by ({}) ({})", labels, chosen_series(gauge));
}

std::string rate_query(std::string_view labels, std::string_view counter) {
  return fmt::format("sum by ({}) (rate({}[$__rate_interval]))", labels, chosen_series(counter));
}

std::string p99_query(const std::string& labels, const std::string& histogram) {
  return fmt::format("histogram_quantile(0.99, {})",
                     rate_query(labels + ", le", histogram + "_bucket"));
}

std::vector<DashboardRow> dashboard_rows() {
  // clang-format off
  return {
      {"Reconciles", {
          {"Reconciles", "ops", rate_query("controller, result", "controller_runtime_reconcile_total"), "{{controller}} {{result}}"},
          {"Reconcile time, 99th percentile", "s", p99_query("controller", "controller_runtime_reconcile_time_seconds"), "{{controller}}"},
          {"Reconciles under way", "short", sum_query("controller", "controller_runtime_active_workers"), "{{controller}}"},
          {"Keys that are due", "short", sum_query("controller", "workqueue_depth"), "{{controller}}"},
          {"Time in the queue, 99th percentile", "s", p99_query("controller", "workqueue_queue_duration_seconds"), "{{controller}}"},
          {"Longest running reconcile", "s", max_query("controller", "workqueue_longest_running_processor_seconds"), "{{controller}}"},
          {"Hot loops", "ops", rate_query("controller", "kubeloop_hot_loops_total"), "{{controller}}"},
          {"Blocked loops", "ops", rate_query("controller", "kubeloop_blocked_loops_total"), "{{controller}}"},
          {"Failures of objects' tasks", "ops", rate_query("controller, task", "kubeloop_object_task_failures_total"), "{{controller}} {{task}}"}}},
      {"Requests", {
          {"Requests to API servers", "reqps", rate_query("method, code", "rest_client_requests_total"), "{{method}} {{code}}"},
          {"Requests to applications", "reqps", rate_query("controller, code", "kubeloop_app_request_duration_seconds_count"), "{{controller}} {{code}}"},
          {"Webhook reviews", "reqps", rate_query("webhook, outcome", "kubeloop_webhook_reviews_total"), "{{webhook}} {{outcome}}"},
          {"API server latency, 99th percentile", "s", p99_query("verb", "rest_client_request_duration_seconds"), "{{verb}}"},
          {"Application latency, 99th percentile", "s", p99_query("controller", "kubeloop_app_request_duration_seconds"), "{{controller}}"},
          {"Webhook latency, 99th percentile", "s", p99_query("webhook", "controller_runtime_webhook_latency_seconds"), "{{webhook}}"}}},
      {"Caches", {
          {"Cached objects, in the fullest replica", "short", max_query("cluster, resource", "kubeloop_cache_objects"), "{{resource}} {{cluster}}"},
          {"Cache memory, in all replicas", "bytes", sum_query("resource", "kubeloop_cache_bytes"), "{{resource}}"},
          {"Time for which a cache has failed", "s", max_query("cluster, resource", "kubeloop_cache_failing_seconds"), "{{resource}} {{cluster}}"}}},
      {"Replicas", {
          {"Resident memory", "bytes", sum_query("instance", "process_resident_memory_bytes"), "{{instance}}"},
          {"CPU, in cores", "short", rate_query("instance", "process_cpu_seconds_total"), "{{instance}}"},
          {"Tasks", "short", sum_query("instance", "kubeloop_tasks"), "{{instance}}"},
          {"Leader", "short", sum_query("instance", "leader_election_master_status"), "{{instance}}"},
          {"Buckets of shards", "short", sum_query("instance", "kubeloop_shard_buckets"), "{{instance}}"},
          {"Dropped spans", "ops", rate_query("reason", "kubeloop_dropped_spans_total"), "{{reason}}"}}},
  };
  // clang-format on
}

JsonObject chosen_source() { return {{"type", "prometheus"}, {"uid", "${datasource}"}}; }

JsonObject grid_position(int left, int top, int width, int height) {
  return {{"x", left}, {"y", top}, {"w", width}, {"h", height}};
}

JsonObject graph_panel(const DashboardGraph& graph) {
  JsonObject panel{{"type", "timeseries"}, {"title", graph.title}, {"datasource", chosen_source()}};
  panel["fieldConfig"].emplace_object()["defaults"] = JsonObject{{"unit", graph.unit}, {"min", 0}};
  panel["targets"].emplace_array().push_back(
      JsonObject{{"refId", "A"}, {"expr", graph.query}, {"legendFormat", graph.legend}});
  return panel;
}

JsonArray dashboard_panels() {
  constexpr int page_width = 24;
  constexpr int width = 8;
  constexpr int height = 7;
  JsonArray panels;
  const auto add = [&panels](JsonObject panel, JsonObject position) {
    panel["id"] = panels.size() + 1;
    panel["gridPos"] = std::move(position);
    panels.push_back(std::move(panel));
  };
  int top = 0;
  for (const DashboardRow& row : dashboard_rows()) {
    add({{"type", "row"}, {"title", row.title}}, grid_position(0, top++, page_width, 1));
    int left = 0;
    for (const DashboardGraph& graph : row.graphs) {
      if (left == page_width) {
        left = 0;
        top += height;
      }
      add(graph_panel(graph), grid_position(left, top, width, height));
      left += width;
    }
    top += height;
  }
  return panels;
}

JsonObject label_variable(std::string_view label, std::string_view series) {
  constexpr int on_each_time_range = 2;
  return {{"type", "query"},
          {"name", label},
          {"datasource", chosen_source()},
          {"query", fmt::format("label_values({}, {})", series, label)},
          {"refresh", on_each_time_range}};
}

JsonArray dashboard_variables(const std::string& operator_name) {
  JsonObject source{{"type", "datasource"}, {"name", "datasource"}, {"query", "prometheus"}};
  // Only kubeloop's operators have this metric.
  JsonObject job = label_variable("job", "kubeloop_tasks");
  const std::string usual_job = operator_name + "-metrics";
  job["current"] = JsonObject{{"text", usual_job}, {"value", usual_job}};
  JsonObject space = label_variable("namespace", R"(kubeloop_tasks{job="$job"})");
  space["includeAll"] = true;
  // It also matches series that have no such label.
  space["allValue"] = ".*";
  return {std::move(source), std::move(job), std::move(space)};
}

}  // namespace

Json grafana_dashboard(const std::string& operator_name) {
  constexpr int schema_version = 37;
  constexpr int shared_crosshair = 1;
  JsonObject dashboard{{"title", operator_name},
                       {"schemaVersion", schema_version},
                       {"graphTooltip", shared_crosshair},
                       {"refresh", "1m"},
                       {"time", JsonObject{{"from", "now-3h"}, {"to", "now"}}}};
  dashboard["tags"].emplace_array().emplace_back("kubeloop");
  dashboard["templating"].emplace_object()["list"] = dashboard_variables(operator_name);
  dashboard["panels"] = dashboard_panels();
  return dashboard;
}

}  // namespace kubeloop::detail
