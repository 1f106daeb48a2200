// Kubernetes' rules for names. Each function returns nothing for a valid name, and otherwise the
// rule that it breaks, worded to follow the name: "must be at most 63 characters".
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kubeloop::detail {

/// RFC 1123, as for a namespace or a container.
std::optional<std::string> dns_label_problem(std::string_view name);
/// RFC 1035, which also demands a letter first, as for a Service or a CRD's plural.
std::optional<std::string> dns_1035_label_problem(std::string_view name);
/// RFC 1123, as for most objects.
std::optional<std::string> dns_subdomain_problem(std::string_view name);
/// A name with an optional DNS prefix: also the rule for finalizers and condition types.
std::optional<std::string> label_key_problem(std::string_view key);
std::optional<std::string> label_value_problem(std::string_view value);

}  // namespace kubeloop::detail
