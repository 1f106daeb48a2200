#pragma once

#include <span>

#include "fake/schema/schema.hpp"
#include "fake/schema/writer.hpp"

namespace kubeloop::fake::detail {

/// Keeps an object's managedFields through one write.
struct FieldManager {
  const Schema& schema;
  /// What a create starts from: an object in which nothing is set.
  const Json& blank;
  std::string_view api_version;
  Writer writer;
  /// What this write cannot change, and so cannot own: "status", or "metadata.labels".
  std::span<const std::string_view> ignored{};

  /// Sets the managedFields of `object`, which replaces `live`, or is new if that is null.
  void update(const Json* live, Json& object) const;
  /// `live` with a configuration applied. The result is not yet normalized. Throws Rejection.
  [[nodiscard]] Json apply(const Json* live, const Json& configuration) const;
};

/// Makes `object` equal `live` if they differ only in the times of their managedFields.
void ignore_new_times(const Json& live, Json& object);

}  // namespace kubeloop::fake::detail
