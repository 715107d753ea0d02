// All that a job needs. Names in headrace::internal may change in any release.
#pragma once

#include "headrace/aggregates.h"  // IWYU pragma: export
#include "headrace/pipeline.h"    // IWYU pragma: export
#include "headrace/sinks.h"       // IWYU pragma: export
#include "headrace/sources.h"     // IWYU pragma: export
