#pragma once

#include <set>
#include <string>

#include "fake/registry.hpp"
#include "fake/watches.hpp"

namespace kubeloop::fake::detail {

/// Takes CustomResourceDefinitions through their life: accepts their names, serves them, and
/// deletes their objects before they go.
class DefinitionController {
 public:
  DefinitionController(Registry& registry, Watches& watches)
      : registry_(registry), watches_(watches) {}

  /// Also brings the catalog up to date at once.
  void notice(const Revision& revision);
  /// Looks at one definition that a change may have touched. False if there is none left.
  bool step();

 private:
  void update_catalog(const Revision& revision);
  void accept_names(const Address& address);
  void finalize(const Address& address);

  Registry& registry_;
  Watches& watches_;
  std::set<std::string> pending_;
};

}  // namespace kubeloop::fake::detail
