// How the dead letters of a pipeline's node enter again, also in a version with other fields or
// other neighbours.
#pragma once

#include "pipeline/nodes.h"

namespace headrace::internal {

// For the node that was added last.
void SetRevival(const NodeBuild& build);

// The node whose call runs that one's function, or else itself.
size_t HeadOf(const planned::Plan& plan, size_t node);
// The layout of a node's first input.
planned::Layout InputOf(const planned::Plan& plan, size_t node);

}  // namespace headrace::internal
