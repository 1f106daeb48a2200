#pragma once

#include <malloc.h>

#include <cstddef>

namespace kubeloop::test {

/// The bytes that malloc has handed out. Under a sanitizer it means nothing.
inline std::size_t heap_in_use() {
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

}  // namespace kubeloop::test
