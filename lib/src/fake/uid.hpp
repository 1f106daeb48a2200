#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <kubeloop/loop/loop.hpp>
#include <string>

namespace kubeloop::fake::detail {

/// A version 4 UUID, from the loop's generator.
inline std::string random_uid(const Loop& loop) {
  const std::uint64_t high = loop.random();
  const std::uint64_t low = loop.random();
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32U, (high >> 16U) & 0xffffU,
                     high & 0xfffU, (low >> 50U) | 0x8000U, low & 0xffff'ffff'ffffU);
}

}  // namespace kubeloop::fake::detail
