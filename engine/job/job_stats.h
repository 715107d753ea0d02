#pragma once

#include "headrace/v1/types.pb.h"
#include "python/pools.h"
#include "runtime/metrics.h"

namespace headrace::internal {

v1::JobStats GatherStats(const Plan& plan, JobMetrics& metrics, Pools& pools);

}  // namespace headrace::internal
