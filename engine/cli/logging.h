// Where a member's own log goes, as text or as a JSON object a line.
#pragma once

#include <filesystem>

namespace headrace::internal {

void LogToStderr(bool json);

// Instead of stderr. Keeps three files of 10 MiB. May be called while others log.
void LogToFile(const std::filesystem::path& path, bool json);

}  // namespace headrace::internal
