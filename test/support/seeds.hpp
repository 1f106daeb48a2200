#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace kubeloop::test {

/// The number in KUBELOOP_SEEDS, which asks for a longer search than CI has time for.
inline std::optional<int> asked_seeds() {
  const char* text = std::getenv("KUBELOOP_SEEDS");
  if (text == nullptr) return std::nullopt;
  return std::stoi(text);
}

/// How many seeds a random test tries. Sanitizers make a run several times slower, and look for
/// faults that a few runs show as well.
inline int seed_count(int usual) {
#if defined(KUBELOOP_SANITIZED)
  return asked_seeds().value_or((usual + 4) / 5);
#else
  return asked_seeds().value_or(usual);
#endif
}

}  // namespace kubeloop::test
