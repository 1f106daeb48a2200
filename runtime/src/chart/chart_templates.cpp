#include "chart/chart_templates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <kubeloop/object/codec.hpp>
#include <set>

#include "base/ascii.hpp"
#include "install/manifest_parts.hpp"
#include "install/manifest_roles.hpp"
#include "install/manifest_webhooks.hpp"
#include "install/user_roles.hpp"

namespace kubeloop::detail::chart {
namespace {

/// The outcomes of each template, by its file's name.
using Outcomes = std::map<std::string, std::vector<Outcome>>;

/// Lets values add to a list or a map of `object`, or supply it if the model has none.
void extend_from_values(Json& object, const char* key, const std::string& expression) {
  Json& part = object.as_object()[key];
  if (part.is_null()) {
    part = from_values::field(expression);
  } else if (part.is_array()) {
    part.get_array().push_back(from_values::more(expression));
  } else {
    // The key is not printed. It comes last, so a value wins over the model.
    part.as_object()["~"] = from_values::more(expression);
  }
}

void take_metrics_port_from_values(Json& owner, const char* key) {
  Json* ports = owner.as_object().if_contains("ports");
  if (ports == nullptr) return;
  for (Json& port : ports->as_array()) {
    if (port.at("name") != "metrics") continue;
    port.at(key) = from_values::scalar("int $.Values.metrics.port");
  }
}

void open_deployment_to_values(Json& deployment, const std::string& name) {
  Json& spec = deployment.at("spec");
  spec.at("replicas") = from_values::scalar("int $.Values.replicas");
  Json& metadata = spec.at_pointer("/template/metadata");
  extend_from_values(metadata, "labels", "$.Values.podLabels");
  extend_from_values(metadata, "annotations", "$.Values.podAnnotations");

  Json& pod = spec.at_pointer("/template/spec");
  // What the model says of these is the default in values.yaml.
  for (const char* key : {"affinity", "topologySpreadConstraints", "nodeSelector", "tolerations",
                          "imagePullSecrets", "priorityClassName"}) {
    pod.as_object()[key] = from_values::field(std::string("$.Values.") + key);
  }
  extend_from_values(pod, "volumes", "$.Values.volumes");

  Json& container = pod.at_pointer("/containers/0");
  JsonObject& fields = container.as_object();
  fields["image"] = from_values::scalar(fmt::format("include \"{}.image\" $ | quote", name));
  fields["imagePullPolicy"] = from_values::field("$.Values.image.pullPolicy");
  fields["resources"] = from_values::field("$.Values.resources");
  for (const char* key : {"env", "envFrom", "volumeMounts"}) {
    extend_from_values(container, key, std::string("$.Values.") + key);
  }
  if (!fields.contains("args")) fields["args"].emplace_array();
  fields["args"].as_array().push_back(from_values::included(name + ".flags"));
  take_metrics_port_from_values(container, "containerPort");
}

/// Leaves the watched namespaces as one item of a list, which a loop can repeat. The model writes a
/// single name as a label, and the loop prints kube-system too.
void list_watched_namespaces(JsonObject& webhook) {
  Json* written = webhook.if_contains("namespaceSelector");
  if (written == nullptr) return;
  auto selector = from_json<LabelSelector>(*written);
  std::vector<LabelSelectorRequirement>& terms = selector.match_expressions;
  auto dropped = std::erase_if(selector.match_labels, [](const auto& label) {
    return label.second == stand_in::watched_namespace;
  });
  dropped += std::erase_if(terms, [](const LabelSelectorRequirement& term) {
    return std::ranges::count(term.values, stand_in::watched_namespace) > 0;
  });
  if (dropped == 0) return;
  terms.push_back({.key = "kubernetes.io/metadata.name",
                   .operator_ = "In",
                   .values = {stand_in::watched_namespace}});
  *written = to_json(selector);
}

Json opened_to_values(const DynamicObject& object, const std::string& name) {
  Json json = to_json(object);
  if (object.kind == "Deployment") {
    open_deployment_to_values(json, name);
  } else if (object.kind == "Service") {
    take_metrics_port_from_values(json.at("spec"), "port");
  } else if (object.kind == "ServiceAccount") {
    extend_from_values(json.at("metadata"), "annotations", "$.Values.serviceAccount.annotations");
  } else if (object.kind.ends_with("WebhookConfiguration")) {
    for (Json& webhook : json.at("webhooks").as_array()) {
      list_watched_namespaces(webhook.as_object());
    }
  }
  return json;
}

std::string template_of_kind(const std::string& kind) {
  if (kind == "Issuer" || kind == "Certificate") return "cert-manager";
  if (kind == "ClusterRole") return "rbac-metrics";
  return kind.ends_with("WebhookConfiguration") ? "webhooks" : to_lower(kind);
}

/// What the roles of one choice are made from.
struct Rights {
  Choice choice{};
  std::vector<Permission> permissions{};
  std::set<std::string> held{};
};

class TemplateMaker {
 public:
  explicit TemplateMaker(Chooser& chooser) : chooser_(chooser) {}

  ChartFiles make() && {
    add_workload();
    add_crds();
    add_roles();
    std::erase_if(files_, [](const auto& file) { return file.second.empty(); });
    return std::move(files_);
  }

 private:
  using enum Question;

  static std::string path_of(const std::string& name) { return "templates/" + name + ".yaml"; }

  /// `visit` gets each choice, and a function that adds an object to the file of a name.
  template <class Visit>
  void write_each_choice(const std::vector<Choice>& choices, Visit visit) {
    Outcomes outcomes;
    for (std::size_t index = 0; index < choices.size(); ++index) {
      visit(choices[index], [&](const std::string& name, Json object) {
        std::vector<Outcome>& file = outcomes[name];
        while (file.size() < choices.size()) file.push_back({choices[file.size()].answers});
        file[index].objects.push_back(std::move(object));
      });
    }
    for (const auto& [name, file] : outcomes) files_[path_of(name)] = writer_.write(file);
  }

  /// Also learns which choices the model takes, and has the chart refuse the others.
  void add_workload() {
    std::map<Answers, std::vector<DynamicObject>> made;
    std::map<std::string, std::vector<Answers>> refused;
    for (const Choice choice : chooser_.choices(
             {watches, shards, metrics, secure_metrics, plain_metrics, self_managed, cert_manager,
              provided_certificate, several_replicas, watches_kube_system})) {
      try {
        const Installation installation = checked_installation(manager(), chooser_.choose(choice));
        std::vector<DynamicObject> objects = workload_objects(manager(), installation);
        objects.push_back(operator_account(installation));
        made[choice.answers] = std::move(objects);
        taken_.push_back(choice);
      } catch (const InvalidArgument& error) {
        refused[error.what()].push_back(choice.answers);
      }
    }
    write_each_choice(taken_, [&](Choice choice, const auto& add) {
      for (const DynamicObject& object : made.at(choice.answers)) {
        add(template_of_kind(object.kind), opened_to_values(object, chooser_.given().name));
      }
    });
    std::vector<Answers> taken;
    std::ranges::transform(taken_, std::back_inserter(taken), &Choice::answers);
    for (const auto& [problem, answers] : refused) {
      // Go reads a string of JSON as the same text.
      files_[path_of("checks")] +=
          fmt::format("{{{{- if {} }}}}\n  {{{{- fail {} }}}}\n{{{{- end }}}}\n",
                      condition_for(writer_.questions, answers, taken), write_json(Json(problem)));
    }
  }

  /// Those of the workload's choices that differ in the questions `asked`. The model refuses
  /// nothing for a mix of those and other questions, so all have the same answers to the others.
  [[nodiscard]] std::vector<Choice> taken_choices(const std::vector<Question>& asked) const {
    Choice mask;
    for (const Question question : asked) mask = mask.with(question);
    std::set<unsigned> seen;
    std::vector<Choice> choices;
    for (const Choice choice : taken_) {
      if (seen.insert(choice.answers & mask.answers).second) choices.push_back(choice);
    }
    return choices;
  }

  /// Each of `choices` with both answers to one more question.
  static std::vector<Choice> either_way(Question question, const std::vector<Choice>& choices) {
    std::vector<Choice> both;
    for (const Choice choice : choices) {
      both.push_back(choice.without(question));
      both.push_back(choice.with(question));
    }
    return both;
  }

  void add_crds() {
    const auto choices =
        either_way(aggregates_roles,
                   either_way(installs_crds,
                              taken_choices({self_managed, cert_manager, provided_certificate})));
    std::vector<DynamicObject> crds;
    write_each_choice(choices, [&](Choice choice, const auto& add) {
      const Installation installation = checked_installation(manager(), chooser_.choose(choice));
      // They are dear to make, and the same as for the choice before.
      if (!choice.says(Question::aggregates_roles)) crds = installed_crds(manager(), installation);
      for (DynamicObject& crd : crds) {
        // Deleting a CRD deletes every object of its kind.
        crd.metadata.annotations["helm.sh/resource-policy"] = "keep";
        add("crd-" + crd.metadata.name, to_json(crd));
      }
      for (const DynamicObject& role : viewer_and_editor_roles(installation, crds)) {
        add("rbac-users", to_json(role));
      }
    });
  }

  void add_roles() {
    std::vector<Rights> all;
    std::set<std::string> named;
    for (const Choice choice : either_way(
             installs_crds, taken_choices({watches, shards, metrics, secure_metrics, self_managed,
                                           cert_manager, provided_certificate}))) {
      const Installation installation = checked_installation(manager(), chooser_.choose(choice));
      all.push_back({choice, installed_permissions(manager(), installation),
                     namespaces_to_hold(manager(), installation)});
      for (const Permission& permission : all.back().permissions) {
        named.insert(permission.namespaces.begin(), permission.namespaces.end());
      }
    }
    named.erase(stand_in::watched_namespace);
    named.erase(stand_in::own_namespace);

    const Installation installation{chooser_.given(), {.namespace_ = stand_in::own_namespace}};
    std::vector<Outcome> outcomes;
    for (const Rights& rights : all) {
      Outcome& outcome = outcomes.emplace_back(Outcome{rights.choice.answers});
      for (const DynamicObject& object : roles_in("", installation, rights.permissions, {})) {
        outcome.objects.push_back(to_json(object));
      }
    }
    files_[path_of("rbac-cluster")] = writer_.write(outcomes);

    std::string others = "append $.Values.watchNamespaces $.Release.Namespace | uniq";
    std::string text;
    for (const std::string& name : named) {
      others = fmt::format("without ({}) \"{}\"", others, name);
      text += fmt::format("{{{{- with $namespace := \"{}\" }}}}\n{}{{{{- end }}}}\n", name,
                          roles_of_namespace(name, installation, all));
    }
    files_[path_of("rbac-namespaces")] =
        fmt::format("{{{{- range $namespace := {} }}}}\n{}{{{{- end }}}}\n{}", others,
                    roles_of_namespace("", installation, all), text);
  }

  /// A namespace has one Role, though it may be watched, the operator's own, and named by the
  /// program all at once. `name` is empty for any that the program does not name.
  [[nodiscard]] std::string roles_of_namespace(const std::string& name,
                                               const Installation& installation,
                                               const std::vector<Rights>& all) const {
    std::vector<Outcome> outcomes;
    for (const Rights& rights : all) {
      for (const Choice choice :
           either_way(is_own_namespace, either_way(is_watched_namespace, {rights.choice}))) {
        const bool own = choice.says(is_own_namespace);
        const bool watched = choice.says(is_watched_namespace);
        if (watched ? !choice.says(watches) : name.empty() && !own) continue;
        outcomes.push_back({choice.answers, roles_if(choice, name, installation, rights)});
      }
    }
    return writer_.write(outcomes);
  }

  static JsonArray roles_if(Choice choice, const std::string& name,
                            const Installation& installation, Rights rights) {
    const bool own = choice.says(is_own_namespace);
    const std::string place = own ? stand_in::own_namespace : stand_in::each_namespace;
    const auto is_here = [&](const std::string& other) {
      return other == name ||
             (choice.says(is_watched_namespace) && other == stand_in::watched_namespace);
    };
    for (Permission& permission : rights.permissions) {
      std::ranges::replace_if(permission.namespaces, is_here, place);
    }
    std::set<std::string> held;
    if (!own && std::ranges::any_of(rights.held, is_here)) held.insert(place);
    JsonArray objects;
    for (DynamicObject& object : roles_in(place, installation, rights.permissions, held)) {
      if (own) object.metadata.namespace_ = stand_in::each_namespace;
      objects.push_back(to_json(object));
    }
    return objects;
  }

  [[nodiscard]] const Manager& manager() const { return chooser_.manager(); }

  Chooser& chooser_;
  TemplateWriter writer_ = writer_of_choices();
  std::vector<Choice> taken_;
  ChartFiles files_;
};

}  // namespace

ChartFiles object_templates(Chooser& chooser) { return TemplateMaker(chooser).make(); }

}  // namespace kubeloop::detail::chart
