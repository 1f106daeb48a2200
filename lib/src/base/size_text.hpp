#pragma once

#include <cstddef>
#include <string>

namespace kubeloop::detail {

/// A limit for a message, as "64 MiB" or "1000 bytes".
inline std::string describe_size(std::size_t bytes) {
  constexpr std::size_t mebibyte = std::size_t{1} << 20U;
  if (bytes != 0 && bytes % mebibyte == 0) return std::to_string(bytes / mebibyte) + " MiB";
  return std::to_string(bytes) + " bytes";
}

}  // namespace kubeloop::detail
