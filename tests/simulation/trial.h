#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace headrace::simulation {

struct Verdict {
  std::string problem;  // Empty if the output was that of a plain loop.
  std::string story;    // The scenario, and what befell it.
  size_t crashes = 0;
  size_t upgrades = 0;
  size_t replays = 0;  // Of dead letters.
};

// Runs the real runtime and operators through what the seed draws, on this thread.
Verdict RunTrial(uint64_t seed);

}  // namespace headrace::simulation
