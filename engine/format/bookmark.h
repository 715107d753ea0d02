// Where a split stands, in terms that let a member measure what lies beyond while the job is down.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "headrace/internal/wire.h"

namespace headrace::internal {

// In a topic or a journal.
struct LogMark {
  std::string log;
  uint64_t position = 0;
  uint64_t items = 0;  // Of the record there, already read.
};

struct KafkaMark {
  std::string brokers;
  std::map<std::string, std::string> properties;
  std::string properties_file;
  std::string topic;
  int32_t partition = 0;
  int64_t offset = 0;
  int64_t end = INT64_MAX;
};

// Sizes and offsets count bytes as they are stored.
struct FilesMark {
  struct File {
    std::string path;
    uint64_t inode = 0;  // If it is known by that, whatever its name.
    uint64_t offset = 0;
    uint64_t size = 0;  // As last seen.
  };
  // A line is an item, or mostly one as in CSV, or tells nothing of items.
  enum class Form : uint8_t { kLines, kRecords, kFramed };
  std::vector<File> files;
  // Of those that are not listed.
  uint64_t read_bytes = 0;
  uint64_t unread_bytes = 0;
  // Any other file that this names is unread, if it was made after that time.
  std::string pattern;
  int64_t born_after_ns = -1;
  double items_per_byte = 0;  // So far. Zero if that is not known.
  Form form = Form::kLines;
};

// What a source counts for itself. `done` is in items if it gives those, and else in bytes.
struct CountMark {
  uint64_t done = 0;
  std::optional<uint64_t> items;
  std::optional<uint64_t> bytes;
  bool may_grow = false;  // While its job is down.
};

using Bookmark = std::variant<LogMark, KafkaMark, FilesMark, CountMark>;

inline std::string EncodeBookmark(const Bookmark& bookmark) { return Encode(bookmark); }

}  // namespace headrace::internal
