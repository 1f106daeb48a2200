// Reads an admission webhook's answer, as strictly as a real server does.
#pragma once

#include <optional>

#include "fake/refusal.hpp"
#include "fake/webhook_calls.hpp"

namespace kubeloop::fake::detail {

inline constexpr std::string_view admission_review_version = "admission.k8s.io/v1";

struct AdmissionVerdict {
  /// Why the call counts as failed, which is for the failurePolicy to judge; or "".
  std::string failure{};
  std::optional<Refusal> denial{};
  /// A JSON patch.
  JsonArray patch{};
  std::vector<std::string> warnings{};
};

AdmissionVerdict read_verdict(const WebhookAnswer& answer, std::string_view webhook_name,
                              bool mutating);

}  // namespace kubeloop::fake::detail
