#include "chart/chart.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <kubeloop/api/apps/v1.hpp>
#include <kubeloop/object/codec.hpp>

#include "base/quote.hpp"
#include "base/split.hpp"
#include "chart/chart_templates.hpp"
#include "chart/chart_values.hpp"
#include "chart/monitoring_templates.hpp"
#include "manager/manager_core.hpp"
#include "manager/sharding.hpp"
#include "shard/buckets.hpp"

namespace kubeloop::detail::chart {
namespace {

// In these texts, NAME stands for the operator's name.

constexpr std::string_view named_templates = R"tpl({{- define "NAME.image" }}
  {{- $image := .Values.image }}
  {{- required "set image.repository to the operator's image" $image.repository }}
  {{- with $image.tag }}{{ if not (hasPrefix "@" .) }}:{{ end }}{{ . }}{{ end }}
{{- end }}

{{/*
The arguments for .Values.flags, which arrive as they are written. A kubelet would expand $(X) and
read $$ as $, and Helm would delete the words that it prints for a missing value.
*/}}
{{- define "NAME.flags" }}
  {{- range $name, $given := .Values.flags }}
    {{- range $value := ternary $given (list $given) (kindIs "slice" $given) }}
      {{- $text := ternary (toString $value) (toJson $value) (kindIs "string" $value) }}
      {{- $arguments := list (printf "--%s=%s" $name $text) }}
      {{- if eq (toJson $value) "true" }}
        {{- $arguments = list (printf "--%s" $name) }}
      {{- else if not $text }}
        {{- $arguments = list (printf "--%s" $name) "" }}
      {{- end }}
      {{- range $arguments }}
- {{ replace "$" "$$" . | quote | replace "<no value>" "\\u003cno value>" }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
)tpl";

constexpr std::string_view fixed_flag_check = R"tpl({{- if hasKey $.Values.flags FLAG }}
  {{- fail (printf "--%s changes the roles or other objects, so it is no value. Give it to `NAME chart`, and install the chart that this writes" FLAG) }}
{{- end }}
)tpl";

constexpr std::string_view webhook_checks = R"tpl({{- with $.Values.webhooks }}
  {{- if contains "PRIVATE KEY-----" .caBundle }}
    {{- fail "webhooks.caBundle holds a private key. Give the certificate alone" }}
  {{- else if eq .certificates "provided" }}
    {{- if not (contains "-----BEGIN CERTIFICATE-----" .caBundle) }}
      {{- fail "a provided certificate needs its CA: give --set-file webhooks.caBundle=FILE, in PEM" }}
    {{- end }}
  {{- else if .caBundle }}
    {{- fail "webhooks.caBundle is only for webhooks.certificates=provided" }}
  {{- end }}
{{- end }}
{{- /* Helm leaves what it takes over in place, so two parties would write the webhooks' CA. */}}
{{- if and $.Release.IsInstall (eq $.Values.webhooks.certificates "self-managed") }}
  {{- range dig "spec" "template" "spec" "volumes" list (lookup "apps/v1" "Deployment" $.Release.Namespace "NAME") }}
    {{- if eq .name "webhook-certificate" }}
      {{- fail "the operator is installed already, with a certificate from elsewhere. To take it over, set webhooks.certificates to cert-manager or provided" }}
    {{- end }}
  {{- end }}
{{- end }}
)tpl";

constexpr std::string_view first_note = R"tpl(To see the operator start:

  kubectl --namespace {{ .Release.Namespace }} rollout status deployment/NAME
)tpl";

std::string with_word(std::string_view text, std::string_view word, const std::string& meaning) {
  std::string filled(text);
  for (std::size_t at = filled.find(word); at != std::string::npos;
       at = filled.find(word, at + meaning.size())) {
    filled.replace(at, word.size(), meaning);
  }
  return filled;
}

/// As semver.org defines it.
bool is_semantic_version(std::string_view text) {
  const auto is_number = [](std::string_view part) {
    return part.find_first_not_of("0123456789") == std::string_view::npos;
  };
  const auto is_word = [](std::string_view part) {
    return !part.empty() &&
           part.find_first_not_of(
               "0123456789-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") ==
               std::string_view::npos;
  };
  const auto is_unpadded = [&](std::string_view part) {
    return is_word(part) && (!is_number(part) || part == "0" || !part.starts_with('0'));
  };
  const auto take_suffix = [&text](char mark, const auto& is_right) {
    const std::size_t at = text.find(mark);
    if (at == std::string_view::npos) return true;
    const std::string_view suffix = text.substr(at + 1);
    text = text.substr(0, at);
    return !suffix.empty() && std::ranges::all_of(split(suffix, '.'), is_right);
  };
  return take_suffix('+', is_word) && take_suffix('-', is_unpadded) &&
         std::ranges::count(text, '.') == 2 && std::ranges::all_of(split(text, '.'), is_number) &&
         std::ranges::all_of(split(text, '.'), is_unpadded);
}

std::string description_file(const std::string& name, const ChartSource& source) {
  const std::string tag = default_image(source).tag;
  const std::string app = source.version.empty() ? tag.substr(0, tag.find('@')) : source.version;
  std::string version = source.chart_version;
  if (version.empty()) {
    version = app.substr(app.starts_with('v') ? 1 : 0);
    if (!is_semantic_version(version)) version = "0.1.0";
  } else if (!is_semantic_version(version)) {
    throw InvalidArgument("the chart's version must be like 1.2.3 or 1.2.3-rc.1, not " +
                          quote(version));
  }
  return fmt::format(
      "apiVersion: v2\nname: {}\ndescription: {}\ntype: application\nversion: {}\n{}",
      literal_scalar(name),
      literal_scalar(source.description.empty() ? "The operator " + name : source.description),
      version, app.empty() ? "" : "appVersion: " + literal_scalar(app) + '\n');
}

std::string uninstall_note(const ManagerCore& core, const std::vector<DynamicObject>& objects) {
  std::vector<std::string> crds;
  bool converts = false;
  for (const DynamicObject& object : objects) {
    if (object.kind != "CustomResourceDefinition") continue;
    crds.push_back(object.metadata.name);
    converts = converts || object.find({"spec", "conversion", "webhook"}) != nullptr;
  }
  std::string note;
  if (!crds.empty()) {
    note = fmt::format("\n`helm uninstall` keeps these CRDs, and all their objects:\n\n  {}\n",
                       fmt::join(crds, "\n  "));
  }
  if (std::ranges::any_of(core.declarations(),
                          [](const Declaration* said) { return said->finalizer.has_value(); })) {
    note +=
        "\nObjects that have the operator's finalizer cannot be deleted without it. To be rid of\n"
        "them, delete them before you uninstall.\n";
  }
  if (converts) {
    note +=
        "\nWithout the operator, objects can be read only in the version that they are stored in,\n"
        "which can hold up garbage collection and the deletion of namespaces. Unless you will\n"
        "install it again, delete the objects first, and the CRDs afterwards.\n";
  }
  return note;
}

/// Also refuses default values that could not be installed.
std::vector<DynamicObject> default_objects(Manager& manager, Chooser& chooser,
                                           const ChartSource& source) {
  InstallOptions install = chooser.choose(chooser.usual());
  install.replicas = source.install.replicas;
  install.webhook_ca_pem = source.install.webhook_ca_pem;
  manager.detail_core().options.namespaces = chooser.given().namespaces;
  return manifests_for(manager, std::move(install));
}

}  // namespace

ChartFiles chart_for(Manager& manager, const ChartSource& source) {
  Chooser chooser(manager, source);
  const std::vector<DynamicObject> objects = default_objects(manager, chooser, source);
  const auto deployment = from_dynamic<api::apps::v1::Deployment>(
      *std::ranges::find(objects, "Deployment", &DynamicObject::kind));
  const std::string& name = chooser.given().name;
  const auto named = [&name](std::string_view text) { return with_word(text, "NAME", name); };

  ChartFiles files{
      {"Chart.yaml", description_file(name, source)},
      {".helmignore", fmt::format("{}\n.git/\n", chart_record)},
      {"templates/_helpers.tpl", named(named_templates)},
      {"templates/NOTES.txt", named(first_note) + uninstall_note(manager.detail_core(), objects)}};
  files.merge(values_files(chooser, source, deployment.spec.template_.spec));
  files.merge(object_templates(chooser));
  files.merge(monitoring_templates(chooser.given()));
  std::string checks = chooser.has_webhooks() ? named(webhook_checks) : "";
  for (const ChartFlag& flag : source.flags) {
    if (flag.fixed)
      checks += with_word(named(fixed_flag_check), "FLAG", write_json(Json(flag.name)));
  }
  if (!checks.empty()) files["templates/checks.yaml"] += checks;
  return files;
}

std::uint64_t shape_of(Manager& manager, const ChartSource& source) {
  Chooser chooser(manager, source);
  const ManagerCore& core = manager.detail_core();
  std::string text = allows_shards(core) ? "shards" : "";
  // Rights across the cluster would hide those that a flag adds in one namespace.
  for (const DynamicObject& object :
       manifests_for(manager, chooser.choose(chooser.usual().with(Question::watches)))) {
    text += write_json(to_json(object));
  }
  return stored_hash(text);
}

}  // namespace kubeloop::detail::chart
