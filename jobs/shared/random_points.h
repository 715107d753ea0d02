#pragma once

#include <cstdint>
#include <utility>

namespace jobs {

using Point = std::pair<double, double>;

// SplitMix64. Number n depends only on n and the seed, so a restart draws the same again.
inline uint64_t RandomBits(uint64_t seed, uint64_t n) {
  uint64_t bits = seed + ((n + 1) * 0x9E3779B97F4A7C15);
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

// Uniform in the square from -1 to 1.
inline Point RandomPoint(uint64_t seed, uint64_t n) {
  const uint64_t bits = RandomBits(seed, n);
  return {static_cast<int32_t>(bits >> 32) * 0x1p-31, static_cast<int32_t>(bits) * 0x1p-31};
}

}  // namespace jobs
