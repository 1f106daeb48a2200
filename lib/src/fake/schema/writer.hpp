#pragma once

#include <kubeloop/object/time.hpp>
#include <string_view>

namespace kubeloop::fake::detail {

/// Who writes, as managedFields record it.
struct Writer {
  std::string_view manager{};
  /// Empty, "status", "scale", "finalize" and so on.
  std::string_view subresource{};
  Time now{};
  /// An apply takes fields from their owners instead of failing.
  bool force = false;
};

}  // namespace kubeloop::fake::detail
