// What makes use of an operator's metrics. Both hold "{{ }}" for Grafana and Prometheus to fill in.
#pragma once

#include <kubeloop/object/json.hpp>
#include <string>

namespace kubeloop::detail {

/// A dashboard to import. It lets the viewer choose the data source and the job.
Json grafana_dashboard(const std::string& operator_name);

/// A Prometheus rule file, which is also the spec of a PrometheusRule. `job` is the value of the
/// label `job` on the operator's series: operators written in Go have the same metric names.
Json alert_rules(const std::string& job);

}  // namespace kubeloop::detail
