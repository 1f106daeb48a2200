// The values of a chart that decide which objects there are, and what each permits.
#pragma once

#include "chart/chart_source.hpp"
#include "chart/template_writer.hpp"

namespace kubeloop::detail::chart {

/// What the model is given in place of values. Each is a DNS label that no other text holds.
namespace stand_in {
inline constexpr const char* own_namespace = "own-namespace-7c1f0b6e2d94a853";
inline constexpr const char* watched_namespace = "watched-namespace-7c1f0b6e2d94a853";
/// The one that a template's loop has come to.
inline constexpr const char* each_namespace = "each-namespace-7c1f0b6e2d94a853";
inline constexpr const char* metrics_port = "metrics-port-7c1f0b6e2d94a853";
inline constexpr const char* webhook_ca = "webhook-ca-7c1f0b6e2d94a853";
}  // namespace stand_in

enum class Question : std::uint8_t {
  watches,
  shards,
  metrics,
  secure_metrics,
  plain_metrics,
  self_managed,
  cert_manager,
  provided_certificate,
  installs_crds,
  several_replicas,
  watches_kube_system,
  aggregates_roles,
  is_own_namespace,
  is_watched_namespace,
};

/// One answer to each Question.
struct Choice {
  Answers answers = 0;

  [[nodiscard]] bool says(Question question) const { return (answers & bit(question)) != 0; }
  [[nodiscard]] Choice with(Question question) const {
    return {static_cast<Answers>(answers | bit(question))};
  }
  [[nodiscard]] Choice without(Question question) const {
    return {static_cast<Answers>(answers & ~bit(question))};
  }

 private:
  static unsigned bit(Question question) { return 1U << static_cast<unsigned>(question); }
};

/// It knows the questions and the stand-ins.
TemplateWriter writer_of_choices();

/// Sets a manager up for one choice after another, and in the end as it was.
class Chooser {
 public:
  Chooser(Manager& manager, const ChartSource& source);
  Chooser(const Chooser&) = delete;
  Chooser& operator=(const Chooser&) = delete;
  ~Chooser();

  /// Every choice that values can make in the questions `asked`. Others get their usual answers.
  [[nodiscard]] std::vector<Choice> choices(const std::vector<Question>& asked) const;
  /// What the default values say.
  [[nodiscard]] Choice usual() const;
  /// Gives the manager the options that the container's arguments, which are in the result, would.
  InstallOptions choose(Choice choice);

  [[nodiscard]] const Manager& manager() const { return manager_; }
  /// The options that the manager came with.
  [[nodiscard]] const ManagerOptions& given() const { return given_; }
  [[nodiscard]] bool has_webhooks() const;
  [[nodiscard]] std::uint16_t metrics_port() const;

 private:
  [[nodiscard]] bool is_possible(Choice choice) const;
  void choose_metrics(Choice choice, ObserveOptions& observe, std::vector<std::string>& args) const;

  Manager& manager_;
  const ChartSource& source_;
  ManagerOptions given_;
};

}  // namespace kubeloop::detail::chart
