// ClusterRoles for those who use an operator. Nobody is bound to them.
#pragma once

#include "install/installation.hpp"

namespace kubeloop::detail {

/// One to view the kinds of `crds`, and one to edit them. None if there are no CRDs.
std::vector<DynamicObject> viewer_and_editor_roles(const Installation& installation,
                                                   const std::vector<DynamicObject>& crds);

/// What a scraper of secure metrics must be allowed.
DynamicObject metrics_reader_role(const Installation& installation);

}  // namespace kubeloop::detail
