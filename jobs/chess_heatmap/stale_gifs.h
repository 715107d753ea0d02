// Clears the output folder of what earlier runs drew.
#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace chess {

// Deletes the GIFs, whole or half-written, that this job's runs left in `out`, except for
// `current`, which are relative to it. A file counts only if it has the comment that names its own
// path.
void RemoveStaleGifs(const std::filesystem::path& out, const std::set<std::string>& current);

}  // namespace chess
