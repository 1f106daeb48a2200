#include "chart/choice.hpp"

#include <algorithm>

#include "base/base64.hpp"
#include "install/manifest_webhooks.hpp"
#include "manager/manager_core.hpp"
#include "observe/bind_address.hpp"

namespace kubeloop::detail::chart {

TemplateWriter writer_of_choices() {
  return {
      .questions = {"$.Values.watchNamespaces", "$.Values.shards.enabled",
                    "$.Values.metrics.enabled",
                    "and $.Values.metrics.enabled $.Values.metrics.secure",
                    "and $.Values.metrics.enabled (not $.Values.metrics.secure)",
                    R"(eq $.Values.webhooks.certificates "self-managed")",
                    R"(eq $.Values.webhooks.certificates "cert-manager")",
                    R"(eq $.Values.webhooks.certificates "provided")", "$.Values.crds.install",
                    "gt (int $.Values.replicas) 1", R"(has "kube-system" $.Values.watchNamespaces)",
                    "$.Values.rbac.aggregate", "eq $namespace $.Release.Namespace",
                    "has $namespace $.Values.watchNamespaces"},
      .placeholders = {
          {stand_in::own_namespace, "$.Release.Namespace"},
          {stand_in::watched_namespace, "$watched", "sortAlpha $.Values.watchNamespaces"},
          {stand_in::each_namespace, "$namespace"},
          {stand_in::metrics_port, "int $.Values.metrics.port"},
          {encode_base64(stand_in::webhook_ca), "b64enc $.Values.webhooks.caBundle"}}};
}

Chooser::Chooser(Manager& manager, const ChartSource& source)
    : manager_(manager), source_(source), given_(manager.detail_core().options) {}

Chooser::~Chooser() { manager_.detail_core().options = std::move(given_); }

bool Chooser::has_webhooks() const {
  return !manager_.detail_core().webhooks.empty() && given_.webhooks.address != "0";
}

std::uint16_t Chooser::metrics_port() const {
  const auto endpoint = parse_bind_address(given_.observe.metrics_address);
  return endpoint && endpoint->port != 0 ? endpoint->port : 8443;
}

Choice Chooser::usual() const {
  Choice choice = Choice().with(Question::installs_crds);
  const auto answer = [&choice](Question question, bool yes) {
    if (yes) choice = choice.with(question);
  };
  const bool metrics = parse_bind_address(given_.observe.metrics_address).has_value();
  const bool provided = !source_.install.webhook_ca_pem.empty();
  answer(Question::watches, !given_.namespaces.empty());
  answer(Question::shards, given_.shard);
  answer(Question::metrics, metrics);
  answer(Question::secure_metrics, metrics && given_.observe.metrics_secure);
  answer(Question::plain_metrics, metrics && !given_.observe.metrics_secure);
  answer(source_.own_certificate ? Question::self_managed : Question::cert_manager,
         has_webhooks() && !provided);
  answer(Question::provided_certificate, has_webhooks() && provided);
  answer(Question::several_replicas, source_.install.replicas > 1);
  answer(Question::aggregates_roles, source_.install.aggregate_roles);
  return choice;
}

bool Chooser::is_possible(Choice choice) const {
  const auto is_one_if = [choice](bool applies, std::initializer_list<Question> ways) {
    const auto is_chosen = [choice](Question way) { return choice.says(way); };
    return std::ranges::count_if(ways, is_chosen) == (applies ? 1 : 0);
  };
  // No flag takes back the namespaces that a program names, so the schema asks for some.
  const bool must_watch =
      !source_.built_in.namespaces.empty() || choice.says(Question::watches_kube_system);
  return (choice.says(Question::watches) || !must_watch) &&
         is_one_if(choice.says(Question::metrics),
                   {Question::secure_metrics, Question::plain_metrics}) &&
         is_one_if(has_webhooks(), {Question::self_managed, Question::cert_manager,
                                    Question::provided_certificate});
}

std::vector<Choice> Chooser::choices(const std::vector<Question>& asked) const {
  Choice open;
  for (const Question question : asked) open = open.with(question);
  std::vector<Choice> all{{static_cast<Answers>(usual().answers & ~open.answers)}};
  for (const Question question : asked) {
    for (const Choice choice : std::vector(all)) all.push_back(choice.with(question));
  }
  std::erase_if(all, [this](Choice choice) { return !is_possible(choice); });
  return all;
}

void Chooser::choose_metrics(Choice choice, ObserveOptions& observe,
                             std::vector<std::string>& args) const {
  const ObserveOptions& built_in = source_.built_in.observe;
  std::string& address = observe.metrics_address;
  if (!choice.says(Question::metrics)) {
    address = "0";
    if (parse_bind_address(built_in.metrics_address)) args.emplace_back("--metrics-bind-address=0");
    return;
  }
  const std::string host = parse_bind_address(address) ? address.substr(0, address.rfind(':')) : "";
  address = host + ':' + std::to_string(metrics_port());
  args.push_back("--metrics-bind-address=" + host + ':' + stand_in::metrics_port);
  observe.metrics_secure = choice.says(Question::secure_metrics);
  if (observe.metrics_secure != built_in.metrics_secure) {
    args.emplace_back(observe.metrics_secure ? "--metrics-secure" : "--metrics-secure=false");
  }
}

InstallOptions Chooser::choose(Choice choice) {
  ManagerCore& core = manager_.detail_core();
  ManagerOptions& options = core.options = given_;
  InstallOptions install = source_.install;
  std::vector<std::string>& args = install.args;
  if (install.image.empty()) install.image = "image";
  install.namespace_ = stand_in::own_namespace;
  install.replicas = choice.says(Question::several_replicas) ? 2 : 1;
  install.aggregate_roles = choice.says(Question::aggregates_roles);

  options.namespaces.clear();
  if (choice.says(Question::watches_kube_system)) options.namespaces.emplace_back("kube-system");
  if (choice.says(Question::watches)) {
    options.namespaces.emplace_back(stand_in::watched_namespace);
    args.push_back("--watch-namespace=" + options.namespaces.back());
  }
  options.shard = choice.says(Question::shards);
  if (options.shard != source_.built_in.shard) {
    args.emplace_back(options.shard ? "--shard" : "--shard=false");
  }
  if (source_.elects_unless_sharded && !options.shard) {
    options.leader_elect = true;
    args.emplace_back("--leader-elect");
  }
  choose_metrics(choice, options.observe, args);

  if (!choice.says(Question::installs_crds)) {
    for (const Kinds::Entry& kind : core.kinds.entries()) {
      install.skip_crds.push_back(resource_of(*kind.versions.front()).qualified_plural());
    }
  }
  install.webhook_ca_pem = choice.says(Question::provided_certificate) ? stand_in::webhook_ca : "";
  settle_webhooks(core, install, choice.says(Question::self_managed));
  return install;
}

}  // namespace kubeloop::detail::chart
