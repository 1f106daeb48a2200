#pragma once

#include <map>
#include <string>
#include <vector>

#include "fake/served_resource.hpp"

namespace kubeloop::fake::detail {

inline constexpr std::string_view namespace_collection = "namespaces";
inline constexpr std::string_view definition_collection =
    "customresourcedefinitions.apiextensions.k8s.io";

/// The resources that a server has: the built-in ones, which all servers share, and its own.
class Catalog {
 public:
  /// Each is null if there is none.
  [[nodiscard]] Served find(std::string_view group, std::string_view version,
                            std::string_view plural) const;
  [[nodiscard]] Served find_kind(std::string_view api_version, std::string_view kind) const;
  /// The stored version of a collection, served or not.
  [[nodiscard]] Served storage_of(std::string_view collection) const;

  /// All that is served, the built-in resources first.
  [[nodiscard]] std::vector<Served> all() const;
  static bool is_built_in_group(std::string_view group);

  /// Serves an established CustomResourceDefinition, in place of what it said before. It does
  /// nothing if a built-in resource has its name.
  void define(const Json& definition, std::int64_t revision);
  void undefine(std::string_view name);
  /// The versions of a custom resource, which are none unless it is defined.
  [[nodiscard]] std::vector<Served> versions_of(std::string_view name) const;

 private:
  template <class Test>
  Served first(Test test) const;

  std::map<std::string, std::vector<Served>, std::less<>> custom_;
};

}  // namespace kubeloop::fake::detail
