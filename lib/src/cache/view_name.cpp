#include "cache/view_name.hpp"

#include "base/quote.hpp"

namespace kubeloop::detail {

std::string view_name(const ResourceAccess& access, const Selector& labels,
                      const FieldSelector& fields) {
  std::string name = printable(access.resource().qualified_plural());
  if (!access.namespace_name().empty()) name += " in " + quote(access.namespace_name());
  if (!labels.empty()) name += " with labels " + quote(labels.to_string());
  if (!fields.empty()) name += " with fields " + quote(fields.to_string());
  return name;
}

}  // namespace kubeloop::detail
