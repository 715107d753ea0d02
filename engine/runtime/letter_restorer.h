// Finds the instance that keeps each saved dead letter.
#pragma once

#include <map>
#include <string>

#include "format/letters.h"
#include "runtime/task_graph.h"

namespace headrace::internal {

// From the job's own state.
void RestoreLetters(const Topology& topology, const TaskGraph& graph, LetterRun run);

// From a snapshot, whose stages have those successors. Appends what this slot takes to `copy`.
// Letters that fit no stage are kept too, for a later version.
void InheritLetters(const Topology& topology, const TaskGraph& graph,
                    const std::map<std::string, NodeId>& successors, LetterRun run,
                    std::string& copy);

}  // namespace headrace::internal
