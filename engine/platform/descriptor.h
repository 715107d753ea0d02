#pragma once

#include <sys/types.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "platform/status.h"

namespace headrace::internal {

// "`action`: " and the text of errno.
absl::Status SystemError(std::string_view action);

// Owns a file descriptor. All are opened close-on-exec.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.Release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  static absl::StatusOr<Descriptor> Open(const std::filesystem::path& path, int flags,
                                         mode_t mode = 0666);
  // A file without a name, in memory.
  static absl::StatusOr<Descriptor> InMemory(const char* label);
  // The same, on the disk of that folder.
  static absl::StatusOr<Descriptor> Unnamed(const std::filesystem::path& folder);
  // The reading end, then the writing end.
  static absl::StatusOr<std::pair<Descriptor, Descriptor>> Pipe();
  static absl::StatusOr<std::pair<Descriptor, Descriptor>> SocketPair();

  int number() const { return number_; }
  bool valid() const { return number_ >= 0; }
  int Release() { return std::exchange(number_, -1); }

  // Appends up to `most` bytes to `out`, and returns how many. Zero is the end.
  absl::StatusOr<size_t> Read(std::string& out, size_t most) const;
  absl::StatusOr<std::string> ReadToEnd() const;
  absl::Status Write(std::string_view bytes) const;
  // Whether a read would not block, now or within the time given.
  bool Readable(int milliseconds) const;

 private:
  int number_ = -1;
};

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path);

}  // namespace headrace::internal
