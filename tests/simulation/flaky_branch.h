// A branch whose stages fail at random, and whose dead letters are replayed at random.
#pragma once

#include "headrace/pipeline.h"
#include "simulation/world.h"

namespace headrace::simulation {

void AddFlakyBranch(World& world, Pipeline& pipeline);

// Throws unless each event has either passed once or is kept as one letter, and each key's state
// has counted those that passed. Returns how many replayed letters there were.
size_t CheckFlakyBranch(World& world);

}  // namespace headrace::simulation
