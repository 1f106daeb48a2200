#pragma once

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>

namespace kubeloop::test {

/// While it lives, the process can grow by only so many bytes, and then gets std::bad_alloc.
class MemoryCap {
 public:
#if defined(KUBELOOP_SANITIZED)
  /// A sanitizer needs address space without bounds.
  static constexpr bool enforced = false;
#else
  static constexpr bool enforced = true;
#endif

  explicit MemoryCap(std::size_t bytes) {
    if (!enforced) return;
    malloc_trim(0);
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &before_);
    const rlimit capped{.rlim_cur = (pages * static_cast<std::size_t>(getpagesize())) + bytes,
                        .rlim_max = before_.rlim_max};
    if (pages == 0 || setrlimit(RLIMIT_AS, &capped) != 0) {
      throw std::runtime_error("cannot cap the address space");
    }
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() {
    if (enforced) setrlimit(RLIMIT_AS, &before_);
  }

 private:
  rlimit before_{};
};

}  // namespace kubeloop::test
