// The bytes of a file, a pipe or an object, and the text that they stand for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "headrace/source.h"
#include "headrace/source_options.h"

namespace headrace::internal {

inline constexpr const char* kStandardStream = "-";

class ByteStream {
 public:
  virtual ~ByteStream() = default;
  // Appends about `most` bytes at most, without blocking, and returns how many.
  virtual size_t Read(std::string& out, size_t most) = 0;
  // After a Read that gave nothing: why. If the stream waits, its split will be woken.
  virtual ReadState state() const = 0;
  // How far it has come in the bytes as they are stored.
  virtual uint64_t stored_offset() const = 0;
  // How many of those are left, of an object that is not on this machine.
  virtual std::optional<uint64_t> stored_left() const { return std::nullopt; }
};

using OpenBytes =
    std::function<std::unique_ptr<ByteStream>(Split&, const std::string& path, uint64_t offset)>;

// A file of this machine, or the standard input.
std::unique_ptr<ByteStream> OpenLocal(Split& split, const std::string& path, uint64_t offset);

// Decompressed, and in UTF-8. The offset counts those bytes, so all before it may be read again.
// Its methods throw UnreadableFile.
std::unique_ptr<ByteStream> OpenText(Split& split, const OpenBytes& open, const std::string& path,
                                     uint64_t offset, const sources::FileOptions& options);

// The number of one that `headrace run` has passed on. Throws for a job that it did not start.
int PassedStream(int number);

}  // namespace headrace::internal
