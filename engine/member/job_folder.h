// The folder into which a job's bundle is unpacked. The keepers of its Python stages hold a shared
// lock on stages/ until their cleanup.sh has run, and they outlive a job or a member that is
// killed.
#pragma once

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>

#include "platform/descriptor.h"

namespace headrace::internal {

// Returns false if the folder is still in use.
inline bool RemoveJobFolder(const std::filesystem::path& folder) {
  const absl::StatusOr<Descriptor> stages = Descriptor::Open(folder / "stages", O_RDONLY);
  if (stages.ok() && flock(stages->number(), LOCK_EX | LOCK_NB) != 0) return false;
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  return true;
}

}  // namespace headrace::internal
