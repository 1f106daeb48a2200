// A custom kind for tests.
#pragma once

#include <kubeloop/object/fields.hpp>

namespace kubeloop::test {

struct WidgetSpec {
  std::string color{};
  std::int32_t size{1};
  std::optional<std::string> config_map{};
  std::map<std::string, std::string> settings{};
  bool operator==(const WidgetSpec&) const = default;
};

struct WidgetStatus {
  std::int32_t ready{};
  std::string note{};
  std::optional<std::int64_t> observed_generation{};
  std::vector<Condition> conditions{};
  bool operator==(const WidgetStatus&) const = default;
};

struct Widget {
  ObjectMeta metadata{};
  WidgetSpec spec{};
  WidgetStatus status{};
  bool operator==(const Widget&) const = default;
};

KUBELOOP_FIELDS(WidgetSpec, color, size, config_map, settings)
KUBELOOP_FIELDS(WidgetStatus, ready, note, observed_generation, conditions)
KUBELOOP_RESOURCE(Widget, "test.example.com", "v1", "widgets")

}  // namespace kubeloop::test
