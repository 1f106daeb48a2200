#include "chart/chart_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/object/codec.hpp>
#include <set>

#include "base/split.hpp"
#include "base/utf8.hpp"
#include "install/image_reference.hpp"

namespace kubeloop::detail::chart {
namespace {

/// A line of values.yaml and its schema, or with `parts` a group of them.
struct Value {
  std::string name{};
  std::string help{};
  JsonObject schema{};
  /// With none, the line is a comment that shows `example`.
  std::optional<Json> usual{};
  std::string example{};
  std::vector<Value> parts{};
  /// Templates decide by it, so it cannot be taken away with null.
  bool required = false;
};

Value value(const char* name, std::string help, const char* schema, Json usual) {
  return {name, std::move(help), parse_json(schema).as_object(), std::move(usual)};
}

Value required(Value value) {
  value.required = true;
  return value;
}

Value switch_value(const char* name, std::string help, bool usual) {
  return required(value(name, std::move(help), R"({"type": "boolean"})", usual));
}

Value group(const char* name, std::string help, std::vector<Value> parts) {
  return {.name = name, .help = std::move(help), .parts = std::move(parts), .required = true};
}

Value map_value(const char* name, const char* help) {
  return value(name, help, R"({"type": "object", "additionalProperties": {"type": "string"}})",
               JsonObject());
}

Value list_value(const char* name, const char* help, Json usual = JsonArray()) {
  return value(name, help, R"({"type": "array", "items": {"type": "object"}})", std::move(usual));
}

Value image_values(const ImageParts& image) {
  return group(
      "image", "",
      {value("repository", "As in registry.example.com/team/operator, with no tag.",
             R"({"type": "string", "pattern": "^([A-Za-z0-9.:\\[\\]-]+/)?[a-z0-9._/-]*$"})",
             Json(image.repository)),
       value("tag", R"(As in "1.0". A digest may follow it, or stand alone: "@sha256:...".)",
             R"({"type": "string", "pattern":
                 "^([A-Za-z0-9_][A-Za-z0-9_.-]{0,127})?(@[a-z0-9+._-]+:[A-Fa-f0-9]{32,})?$"})",
             Json(image.tag)),
       value("pullPolicy", "Empty leaves it to Kubernetes.",
             R"({"enum": ["", "Always", "IfNotPresent", "Never"]})", "")});
}

Value watched_namespaces(const ManagerOptions& given, const ChartSource& source) {
  const std::set unique(given.namespaces.begin(), given.namespaces.end());
  const bool needs_some = !source.built_in.namespaces.empty();
  Value watched = required(value(
      "watchNamespaces",
      std::string("The operator works only in these namespaces, and gets a Role in each. They "
                  "must exist.") +
          (needs_some ? "" : "\nNone means the whole cluster."),
      R"json({"type": "array", "uniqueItems": true, "items":
                {"type": "string", "pattern": "^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$"}})json",
      to_json(std::vector(unique.begin(), unique.end()))));
  if (needs_some) watched.schema["minItems"] = 1;
  return watched;
}

Value monitoring_values(const char* name, const char* help, const char* labels) {
  Value selected = map_value("labels", "Those by which it is found.");
  selected.usual.emplace(parse_json(labels));
  return group(name, help, {switch_value("enabled", "", false), std::move(selected)});
}

Value metrics_values(const Chooser& chooser, const ManagerOptions& given,
                     const api::core::v1::PodSpec& pod) {
  Value port = required(value("port", "The container's, and the Service's.",
                              R"({"type": "integer", "minimum": 1, "maximum": 65535})",
                              chooser.metrics_port()));
  JsonArray taken;
  for (const auto& other : pod.containers.front().ports) {
    if (other.name != "metrics") taken.emplace_back(other.container_port);
  }
  if (!taken.empty()) port.schema["not"].emplace_object()["enum"] = std::move(taken);
  return group(
      "metrics", "",
      {switch_value("enabled", "Serves /metrics for Prometheus.",
                    chooser.usual().says(Question::metrics)),
       std::move(port),
       switch_value("secure", "Over TLS, and only to accounts with the role ...:metrics-reader.",
                    given.observe.metrics_secure),
       monitoring_values("dashboard", "A ConfigMap for Grafana's sidecar.",
                         R"({"grafana_dashboard": "1"})"),
       monitoring_values("alerts", "A PrometheusRule, for the job that is named after the Service.",
                         "{}")});
}

Value webhook_values(const ManagerOptions& given, const ChartSource& source) {
  const std::string& authority = source.install.webhook_ca_pem;
  const char* issuer = source.own_certificate ? "self-managed" : "cert-manager";
  return group("webhooks", "",
               {required(value(
                    "certificates",
                    fmt::format("self-managed: the operator makes and renews its own.\n"
                                "cert-manager: cert-manager, which must be installed, issues it.\n"
                                "provided: you keep it in the Secret {}-webhook-tls.",
                                given.name),
                    R"({"enum": ["self-managed", "cert-manager", "provided"]})",
                    authority.empty() ? issuer : "provided")),
                required(value("caBundle", "What signed a provided certificate, in PEM.",
                               R"({"type": "string"})", Json(authority)))});
}

Value flag_values(const ChartSource& source) {
  Value flags = group("flags",
                      "The operator's flags, which are visible to all who can read its Pods.\n"
                      "One that is not set here keeps the program's default.",
                      {});
  for (const ChartFlag& flag : source.flags) {
    if (flag.fixed) {
      flags.help += fmt::format(
          "\n--{} changes the roles or other objects, so it is given when the chart is written.",
          flag.name);
    } else {
      flags.parts.push_back({flag.name, flag.help, flag.schema, flag.given, flag.example});
    }
  }
  return flags;
}

void add_pod_values(std::vector<Value>& values, const api::core::v1::PodSpec& pod) {
  Value labels = map_value("podLabels", "More labels for the Pods.");
  // The Deployment and the Services select by these.
  labels.schema["propertyNames"] =
      parse_json(R"({"not": {"enum": ["app.kubernetes.io/name", "app.kubernetes.io/component"]}})");
  values.insert(
      values.end(),
      {value("resources",
             "Memory grows with what is cached. A CPU limit would delay Lease renewals.",
             R"({"type": "object"})", to_json(pod.containers.front().resources)),
       list_value("imagePullSecrets", "As in [{name: registry}]."),
       map_value("nodeSelector", "The labels that a node must have."),
       list_value("tolerations", "The taints that a node may have."),
       value("affinity", "Replicas prefer different zones. A nodeAffinity can be added to that.",
             R"({"type": "object"})", to_json(pod.affinity)),
       list_value("topologySpreadConstraints", "Replicas prefer different nodes.",
                  to_json(pod.topology_spread_constraints)),
       value("priorityClassName", "", R"({"type": "string"})", ""), std::move(labels),
       map_value("podAnnotations", ""),
       list_value("env", "The container's variables, as a Pod has them."),
       list_value("envFrom", ""),
       list_value("volumes", "The root file system is read-only, so other files need a volume."),
       list_value("volumeMounts", ""),
       group("serviceAccount", "",
             {map_value("annotations", "Such as a cloud's workload identity asks for.")})});
}

std::vector<Value> all_values(const Chooser& chooser, const ChartSource& source,
                              const api::core::v1::PodSpec& pod) {
  const ManagerOptions& given = chooser.given();
  std::vector<Value> values{
      image_values(default_image(source)),
      required(value("replicas", "One works and the others stand by, unless there are shards.",
                     R"({"type": "integer", "minimum": 0, "maximum": 2147483647})",
                     source.install.replicas)),
      watched_namespaces(given, source),
      group("shards", "",
            {switch_value("enabled", "The replicas share the work, if the operator allows that.",
                          given.shard)}),
      metrics_values(chooser, given, pod)};
  if (chooser.has_webhooks()) values.push_back(webhook_values(given, source));
  values.push_back(group("crds", "",
                         {switch_value("install",
                                       "Installs and upgrades the CRDs, which are never deleted.\n"
                                       "Only one release in a cluster can.",
                                       true)}));
  values.push_back(group(
      "rbac", "",
      {switch_value("aggregate", "Adds the operator's kinds to the roles view, edit and admin.",
                    source.install.aggregate_roles)}));
  values.push_back(flag_values(source));
  add_pod_values(values, pod);
  return values;
}

/// YAML ends a comment at more characters than the line feed, and forbids others even there.
std::string as_comment(std::string_view text, const std::string& margin) {
  std::string lines;
  for (std::string_view line : split(text, '\n')) {
    lines += margin + (line.empty() ? "#" : "# ");
    while (!line.empty()) {
      const Utf8Character character = first_character(line);
      append_utf8(lines, is_yaml_special(character.code) ? U' ' : character.code);
      line.remove_prefix(character.size);
    }
    lines += '\n';
  }
  return lines;
}

std::string as_entry(const std::string& key, const Json& usual, const std::string& margin) {
  if (usual.is_string()) return margin + key + ' ' + literal_scalar(usual.get_string()) + '\n';
  const std::string yaml = write_yaml(usual);
  if (!usual.is_structured() || yaml == "{}\n" || yaml == "[]\n") return margin + key + ' ' + yaml;
  std::string lines = margin + key + '\n';
  if (usual.is_array() && usual.at(0).is_string()) {
    for (const Json& item : usual.get_array()) lines += as_entry("-", item, margin + "  ");
    return lines;
  }
  for (const std::string_view line : split(yaml, '\n')) {
    if (!line.empty()) lines.append(margin).append("  ").append(line) += '\n';
  }
  return lines;
}

std::string values_text(const std::vector<Value>& values, const std::string& margin) {
  std::string text;
  for (const Value& value : values) {
    if (margin.empty()) text += '\n';
    text += as_comment(value.help, margin);
    const std::string key = literal_scalar(value.name) + ':';
    if (!value.parts.empty()) {
      text += margin + key + '\n' + values_text(value.parts, margin + "  ");
    } else if (value.usual) {
      text += as_entry(key, *value.usual, margin);
    } else {
      text += as_comment(key + ' ' + value.example, margin);
    }
  }
  return text;
}

JsonObject schema_of(const std::vector<Value>& values) {
  JsonObject properties;
  JsonArray needed;
  for (const Value& value : values) {
    JsonObject schema = value.parts.empty() ? value.schema : schema_of(value.parts);
    if (!value.help.empty()) schema["description"] = value.help;
    properties[value.name] = std::move(schema);
    if (value.required) needed.emplace_back(value.name);
  }
  // A misspelt value would be ignored otherwise.
  JsonObject schema{{"type", "object"}, {"additionalProperties", false}};
  if (!needed.empty()) schema["required"] = std::move(needed);
  schema["properties"] = std::move(properties);
  return schema;
}

}  // namespace

ImageParts default_image(const ChartSource& source) {
  const std::string& image = source.install.image;
  if (image.empty()) {
    return {.tag = image_reference_problem("image:" + source.version) ? "" : source.version};
  }
  const std::string name = image.substr(0, image.find('@'));
  const std::size_t last = name.find_last_of(":/");
  if (last == std::string::npos || name[last] == '/') return {name, image.substr(name.size())};
  return {name.substr(0, last), image.substr(last + 1)};
}

ChartFiles values_files(const Chooser& chooser, const ChartSource& source,
                        const api::core::v1::PodSpec& pod) {
  const std::vector<Value> values = all_values(chooser, source, pod);
  JsonObject schema = schema_of(values);
  schema["$schema"] = "http://json-schema.org/draft-07/schema#";
  // A chart that depends on this one passes these down.
  JsonObject& properties = schema.at("properties").as_object();
  properties["global"].emplace_object()["type"] = "object";
  properties["enabled"].emplace_object()["type"] = "boolean";
  // For these, a template has a better message than the schema's.
  JsonObject& flags = properties.at("flags").at("properties").as_object();
  for (const ChartFlag& flag : source.flags) {
    if (flag.fixed) flags[flag.name].emplace_object();
  }
  return {{"values.yaml", fmt::format("# Written by `{} chart`. Keep your own values in another "
                                      "file, and give it with --values.\n{}",
                                      chooser.given().name, values_text(values, ""))},
          {"values.schema.json", write_pretty_json(schema) + '\n'}};
}

}  // namespace kubeloop::detail::chart
