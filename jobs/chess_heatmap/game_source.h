#pragma once

#include <string>
#include <vector>

#include "headrace/headrace.h"

namespace chess {

// An item for each game, as the Python stage takes it: a line of JSON, then the game's bytes. A
// folder stands for the *.pgn files below it, in name order. Throws if a path has none.
headrace::Source<headrace::Bytes> Games(const std::vector<std::string>& paths);

}  // namespace chess
