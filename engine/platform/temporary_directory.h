#pragma once

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "platform/descriptor.h"
#include "platform/status.h"

namespace headrace::internal {

// A folder that only its owner can enter, removed with all it holds on destruction.
class TemporaryDirectory {
 public:
  static absl::StatusOr<std::unique_ptr<TemporaryDirectory>> Create() {
    std::string path = std::filesystem::temp_directory_path() / "headrace-XXXXXX";
    if (mkdtemp(path.data()) == nullptr) return SystemError("cannot create " + path);
    return std::make_unique<TemporaryDirectory>(std::filesystem::absolute(path));
  }

  explicit TemporaryDirectory(std::filesystem::path path) : path_(std::move(path)) {}
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace headrace::internal
