#include "chart/monitoring_templates.hpp"

#include <kubeloop/object/codec.hpp>

#include "chart/choice.hpp"
#include "install/manifest_deployment.hpp"
#include "observe/monitoring.hpp"

namespace kubeloop::detail::chart {
namespace {

std::string template_if(const std::string& value, const DynamicObject& object) {
  Outcome outcome;
  Json& json = outcome.objects.emplace_back(to_json(object));
  json.at_pointer("/metadata/labels").as_object()["~"] = from_values::more(value + ".labels");
  return "{{- if " + value + ".enabled }}\n" + writer_of_choices().write({outcome}) +
         "{{- end }}\n";
}

}  // namespace

ChartFiles monitoring_templates(const ManagerOptions& manager) {
  const Installation installation{manager, {.namespace_ = stand_in::own_namespace}};
  DynamicObject dashboard{
      .api_version = "v1", .kind = "ConfigMap", .metadata = installation.metadata()};
  dashboard.metadata.name += "-dashboard";
  dashboard.set({"data", manager.name + ".json"},
                Json(write_json(grafana_dashboard(manager.name))));

  DynamicObject alerts{.api_version = "monitoring.coreos.com/v1",
                       .kind = "PrometheusRule",
                       .metadata = installation.metadata()};
  // A ServiceMonitor names its job after the Service.
  alerts.set({"spec"}, alert_rules(metrics_service_name(manager.name)));
  return {{"templates/dashboard.yaml", template_if("$.Values.metrics.dashboard", dashboard)},
          {"templates/alerts.yaml", template_if("$.Values.metrics.alerts", alerts)}};
}

}  // namespace kubeloop::detail::chart
