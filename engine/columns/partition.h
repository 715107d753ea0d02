// How the items of a batch find the instances of a keyed stage.
#pragma once

#include <cstddef>
#include <vector>

#include "plan/plan.h"

namespace headrace::internal {

// What arrives by that edge from the store: items, or a combiner's totals.
BatchPtr DecodeFor(const Edge& edge, EncodedBatch encoded);

// The encoded key of each of those.
Column KeysOn(const Edge& edge, Batch& batch);

// A batch for each instance, or null. An item whose key function throws goes to any one, which
// meets the same exception and rejects it.
std::vector<BatchPtr> Partition(const Edge& edge, Batch& batch, size_t instances);

}  // namespace headrace::internal
