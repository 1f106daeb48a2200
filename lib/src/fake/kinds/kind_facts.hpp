// What sets one version of one kind apart from the others, as data for the steps of a request.
#pragma once

#include <cstdint>
#include <kubeloop/object/detail/type_table.hpp>
#include <kubeloop/object/json.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fake/kinds/newer_fields.hpp"
#include "fake/schema/schema.hpp"

namespace kubeloop::fake::detail {

struct KindRules;
class RuleSet;

enum class NameRule : std::uint8_t { dns_subdomain, dns_label, dns_1035_label, path_segment };

/// One version of a CustomResourceDefinition, and what is compiled from it.
struct CustomVersion {
  explicit CustomVersion(Json entry);

  /// The entry in `spec.versions`.
  Json version;
  CustomSchema schema;
  std::shared_ptr<const RuleSet> rules;
};

struct ScalePaths {
  std::string wanted_replicas{};
  std::string actual_replicas{};
  std::string selector{};
};

struct KindFacts {
  static KindFacts of_built_in(const kubeloop::detail::TypeTable& table);
  /// For one version of a CustomResourceDefinition that has been prepared and validated.
  static KindFacts of_custom(const Json& definition, std::string_view version);

  [[nodiscard]] bool is_custom() const { return custom != nullptr; }

  ApiResource resource;
  std::string api_version;
  /// An object in which nothing is set.
  Json blank;
  const Schema* schema = nullptr;
  const KindRules* rules = nullptr;
  /// A kind has one of these two.
  const kubeloop::detail::TypeTable* table = nullptr;
  std::shared_ptr<const CustomVersion> custom;
  bool has_status = false;
  std::optional<ScalePaths> scale;
  /// What the kind's definition asks for and the fake does not do, each as a phrase such as
  /// "the string format ssn".
  std::vector<std::string> unmodelled;
  NewerFields newer_fields;
};

}  // namespace kubeloop::fake::detail
