#pragma once

#include <cstddef>
#include <random>
#include <string>

namespace kubeloop::test {

/// Letters that compress only against themselves.
inline std::string noise(unsigned seed, std::size_t size) {
  std::mt19937 random(seed);
  std::string text(size, ' ');
  for (char& letter : text) letter = static_cast<char>('A' + random() % 26);
  return text;
}

}  // namespace kubeloop::test
