#pragma once

#include <kubeloop/webhook/admission.hpp>
#include <kubeloop/webhook/conversion.hpp>

namespace kubeloop::detail {

/// One path serves the conversions of all kinds.
inline constexpr std::string_view conversion_path = "/convert";

struct AdmissionHook : AdmissionSpec {
  /// As an API server names it in errors: "validate.deployments.apps".
  std::string name{};
  /// "/validate-apps-v1-deployment".
  std::string path{};
};

/// The versions of one kind, joined by steps so that there is one way between any two.
struct ConvertedKind {
  std::vector<const TypeTable*> versions{};
  std::vector<std::shared_ptr<const ConversionStep>> steps{};

  [[nodiscard]] bool is(std::string_view group, std::string_view kind) const;
  /// The table of an apiVersion, or null.
  [[nodiscard]] const TypeTable* version(std::string_view api_version) const;
  /// The steps from one of `versions` to another.
  [[nodiscard]] std::vector<const ConversionStep*> route(const TypeTable* from,
                                                         const TypeTable* to) const;
};

/// An operator's webhooks. Copies share the handlers.
class WebhookSet {
 public:
  /// Both throw InvalidArgument for what an API server would refuse, or could never call.
  void add(AdmissionSpec spec);
  void add(ConversionStep forth, ConversionStep back, const ConversionOptions& options = {});

  [[nodiscard]] bool empty() const { return admissions_.empty() && conversions_.empty(); }
  [[nodiscard]] const std::vector<std::shared_ptr<const AdmissionHook>>& admissions() const {
    return admissions_;
  }
  [[nodiscard]] const std::vector<ConvertedKind>& conversions() const { return conversions_; }
  /// Null if that kind has no conversion.
  [[nodiscard]] const ConvertedKind* conversion_of(std::string_view group,
                                                   std::string_view kind) const;
  [[nodiscard]] const std::vector<Permission>& permissions() const { return permissions_; }

 private:
  std::vector<std::shared_ptr<const AdmissionHook>> admissions_;
  std::vector<ConvertedKind> conversions_;
  std::vector<Permission> permissions_;
};

}  // namespace kubeloop::detail
