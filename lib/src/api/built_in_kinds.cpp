#include "api/built_in_kinds.hpp"

#include <kubeloop/object/resource.hpp>

namespace kubeloop::detail {

const TypeTable* find_built_in_kind(std::string_view api_version, std::string_view kind) {
  for (const TypeTable* table : built_in_kinds()) {
    if (table->kind->kind == kind && resource_of(*table).api_version() == api_version) return table;
  }
  return nullptr;
}

}  // namespace kubeloop::detail
