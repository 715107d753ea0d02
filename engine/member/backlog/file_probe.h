// What waits in files. Both functions throw if a folder or a file cannot be read.
#pragma once

#include "member/backlog/probes.h"

namespace headrace::internal {

Stretch MeasureFiles(const FilesMark& mark);
// Counts the lines at the start of what waits.
Glimpse LookAtFiles(const FilesMark& mark);

}  // namespace headrace::internal
