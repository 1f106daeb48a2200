#pragma once

#include <kubeloop/manager/manifests.hpp>
#include <optional>

namespace kubeloop::detail::chart {

/// A flag that is a value of the chart, below `flags`.
struct ChartFlag {
  /// Without its dashes.
  std::string name{};
  std::string help{};
  /// The JSON Schema of its value.
  JsonObject schema{};
  /// YAML that shows what a value looks like.
  std::string example{};
  /// The chart's default. With none, the operator is not given the flag.
  std::optional<Json> given{};
  /// It changes the objects, so it is no value after all, and stays among the fixed arguments.
  bool fixed = false;
};

/// What a chart is made from, beside a Manager, whose options are the defaults of the values.
struct ChartSource {
  std::string description{};
  /// The operator's, or empty.
  std::string version{};
  /// Empty means one of the operator's or its image's.
  std::string chart_version{};
  /// The defaults of the values. The image may be empty. `args` are those that no value changes.
  InstallOptions install{};
  std::vector<ChartFlag> flags{};
  /// The options that the operator has when it is given no flag.
  ManagerOptions built_in{};
  /// No flag has said whether to elect a leader, so one is elected unless there are shards.
  bool elects_unless_sharded = true;
  /// Whether the webhooks' certificate is self-managed by default, if none is provided.
  bool own_certificate = true;
};

}  // namespace kubeloop::detail::chart
