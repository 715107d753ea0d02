#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "storage/store.h"

namespace headrace::internal {

// The store of one machine, in a folder that is created if need be.
absl::StatusOr<std::unique_ptr<Store>> OpenRocksStore(const std::filesystem::path& path,
                                                      const std::string& member,
                                                      Retention retention);

}  // namespace headrace::internal
