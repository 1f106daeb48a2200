// A status is copied several times as it is merged, and an applied object as it is compared. So
// both have a lower limit than an object that is only read.
#pragma once

#include <fmt/core.h>

#include "object/decoded_size.hpp"

namespace kubeloop::detail {

/// Throws DecodeError, which begins with `attempt`.
inline void check_write_size(std::string_view attempt, std::size_t bytes) {
  constexpr std::size_t limit = max_decoded_bytes / 2;
  if (bytes <= limit) return;
  throw DecodeError(fmt::format("{}: it takes more than {} MiB of memory, which is the limit",
                                attempt, limit >> 20U));
}

inline void check_document_size(std::string_view attempt, const Json& document) {
  DecodedSize size;
  size.add_json(document);
  check_write_size(attempt, size.bytes());
}

}  // namespace kubeloop::detail
