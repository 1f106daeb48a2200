#pragma once

#include <set>
#include <string>

#include "fake/registry.hpp"

namespace kubeloop::fake::detail {

/// Empties the namespaces that are being deleted, and then lets them go.
class NamespaceController {
 public:
  explicit NamespaceController(Registry& registry) : registry_(registry) {}

  void notice(const Revision& revision);
  /// Looks at one namespace that a change may have touched. False if there is none left.
  bool step();

 private:
  [[nodiscard]] bool is_terminating(const std::string& name) const;
  void delete_contents(const std::string& name, const std::string& collection);

  Registry& registry_;
  std::set<std::string> pending_;
};

}  // namespace kubeloop::fake::detail
