#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fake/kinds/kind.hpp"
#include "fake/store.hpp"

namespace kubeloop::fake::detail {

class WebhookCalls;
struct ServedResource;
using Served = std::shared_ptr<const ServedResource>;

/// One version of one resource: its names, and how it relates to the version that is stored.
struct ServedResource {
  ApiResource api{};
  std::string api_version{};
  /// The store's name for its objects, which all its versions share.
  std::string collection{};
  std::string singular{};
  std::string list_kind{};
  std::vector<std::string> verbs{};
  std::vector<std::string> short_names{};
  std::vector<std::string> categories{};
  std::vector<std::string> subresources{};
  /// False for a custom version that only stores.
  bool served = true;
  /// The warning that every request gets, if the version is deprecated.
  std::string deprecation{};
  /// Null if this is the stored version.
  Served stored_as{};

  /// Set for a built-in resource.
  const kubeloop::detail::TypeTable* table = nullptr;
  /// Set for a custom resource, with the revision from which its definition holds.
  std::shared_ptr<const Kind> custom{};
  std::int64_t defined_at = 0;
  /// The definition's `spec.conversion.webhook`, if that is its strategy; or null.
  Json conversion_webhook{};

  [[nodiscard]] const Kind& kind() const { return custom ? *custom : *Kind::built_in(*table); }
  [[nodiscard]] const ServedResource& storage() const { return stored_as ? *stored_as : *this; }
  [[nodiscard]] bool namespaced() const { return api.scope == Scope::namespaced; }
  [[nodiscard]] bool allows(std::string_view verb) const;
  [[nodiscard]] bool has_subresource(std::string_view name) const;

  // Where these need a conversion webhook they throw AnswerPending or Refusal. With null for
  // `calls` they leave the object in the version that it has.

  /// An object of any version in this one.
  [[nodiscard]] Json convert(Json object, WebhookCalls* calls) const;
  /// A stored object as this version shows it. Usually that is the very same object.
  [[nodiscard]] Stored present(const Stored& stored, WebhookCalls* calls) const;
  /// An object of this version as it is to be stored.
  [[nodiscard]] Json to_storage(Json object, WebhookCalls* calls) const;
};

}  // namespace kubeloop::fake::detail
