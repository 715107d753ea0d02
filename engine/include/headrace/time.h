#pragma once

#include <chrono>

namespace headrace {

// Stream time has a resolution of one millisecond and may lie before 1970.
using Duration = std::chrono::milliseconds;
using Timestamp = std::chrono::sys_time<Duration>;

}  // namespace headrace
