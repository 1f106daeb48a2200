// Which schemas can be a built-in type.
#pragma once

#include <kubeloop/object/detail/type_table.hpp>
#include <map>

#include "schema.hpp"

namespace kubeloop::codegen {

struct BuiltInType {
  std::string cpp_name{};
  std::string header{};
};

class BuiltInTypes {
 public:
  BuiltInTypes();

  /// The type that an OpenAPI document calls, say, "io.k8s.api.core.v1.PodSpec".
  [[nodiscard]] std::optional<BuiltInType> named(std::string_view reference) const;
  /// The well-known type that can write all that `schema` allows, and nothing else unasked.
  [[nodiscard]] std::optional<BuiltInType> matching(const Schema& schema) const;

 private:
  void collect(const detail::TypeTable& table);

  std::map<std::string_view, const detail::TypeTable*> tables_;
};

}  // namespace kubeloop::codegen
