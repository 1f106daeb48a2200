// How much memory a cache may spend on decoded objects, and how much it holds.
#pragma once

#include <cstddef>
#include <kubeloop/base/compiler.hpp>
#include <limits>

namespace kubeloop {

/// A cache keeps its objects packed, and those that were read lately also decoded, up to a budget
/// in bytes.
inline constexpr std::size_t default_decoded_budget = std::size_t{4} << 20;
/// Keeps every object decoded and packs none: the quickest scans, at up to 20 times the memory.
inline constexpr std::size_t unlimited_budget = std::numeric_limits<std::size_t>::max();

/// What one cache holds, in bytes. It leaves out each object's name, labels and owners, and the
/// indexes.
struct CacheMemory {
  /// The objects in their packed form.
  std::size_t packed = 0;
  /// The samples that objects are packed against.
  std::size_t dictionaries = 0;
  /// What the objects that stay decoded take. The budget limits this.
  std::size_t decoded = 0;
};

}  // namespace kubeloop
