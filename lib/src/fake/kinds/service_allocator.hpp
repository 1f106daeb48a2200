#pragma once

#include <cstdint>
#include <set>

#include "fake/schema/causes.hpp"

namespace kubeloop::fake::detail {

/// Which cluster IPs (of 10.96.0.0/12) and node ports (30000 to 32767) the stored Services hold.
class ServiceAllocator {
 public:
  /// To be called whenever a stored Service is made, changed or removed. Either may be null.
  void track(const Json* before, const Json* after);

  /// Gives a Service the next free addresses and ports where it lacks them, and says which of
  /// those that it asks for it cannot have. Reserves nothing, so a failed write leaks nothing.
  [[nodiscard]] Causes assign(const Json* live, Json& service) const;

 private:
  std::set<std::uint32_t> addresses_;
  std::set<std::int64_t> ports_;
};

}  // namespace kubeloop::fake::detail
