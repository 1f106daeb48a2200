#pragma once

#include <kubeloop/client/detail/resource_access.hpp>

namespace kubeloop::detail {

/// For messages, as in `pods in "web" with labels "app=blog"`.
std::string view_name(const ResourceAccess& access, const Selector& labels,
                      const FieldSelector& fields);

}  // namespace kubeloop::detail
