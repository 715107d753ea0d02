#pragma once

#include "runtime/services.h"
#include "runtime/task_graph.h"

namespace headrace::internal {

// Gives each stage its committed state. The first time, that is what the job's snapshot holds for
// it, which is copied into the job's own state. Fails with the stage's name if state does not fit.
absl::Status RestoreState(Services& services, const TaskGraph& graph);

}  // namespace headrace::internal
