// The options of a write, from its query and, for a delete, its body.
#pragma once

#include <cstdint>
#include <kubeloop/object/meta.hpp>

#include "fake/target.hpp"

namespace kubeloop::fake::detail {

/// What becomes of unknown and repeated fields.
enum class FieldValidation : std::uint8_t { ignore, warn, strict };

struct WriteOptions {
  /// The User-Agent, up to its first slash.
  std::string agent{};
  std::string manager{};
  bool dry_run = false;
  bool force = false;
  FieldValidation validation = FieldValidation::warn;
  /// Only for a delete.
  DeleteOptions deletion{};

  /// Throws Refusal: 400, 415 or 422.
  static WriteOptions of(const HttpRequest& request, const Query& query);
};

inline constexpr std::string_view apply_media_type = "application/apply-patch+yaml";

/// Throws Refusal (422) for options that contradict each other or are unknown.
void check_delete_options(const DeleteOptions& options);

}  // namespace kubeloop::fake::detail
