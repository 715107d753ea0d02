// Between batches of items, the records that logs store, and the text that clients see.
#pragma once

#include <string>

#include "headrace/v1/member.pb.h"
#include "storage/store.h"

namespace headrace::internal {

// Stamps the record with the time.
LogAppend ToAppend(const std::string& log, v1::LogRecord& record);

absl::StatusOr<v1::Items> ToItems(const v1::LogRecord& record);

// The items of the record at that position, from the one with the index `first` on.
struct PlacedItems {
  v1::Items items;
  uint64_t position = 0;
  size_t first = 0;
};

// None if no record is there.
absl::StatusOr<v1::Items> ItemsAt(Store& store, const std::string& log, uint64_t position);

// At most `count` of a log's newest items, oldest first.
absl::StatusOr<std::vector<PlacedItems>> NewestItems(Store& store, const std::string& log,
                                                     size_t count);

inline std::string OutputLog(const std::string& job_id) { return "output/" + job_id; }

// Adds to a job's log if the store can take it, and returns the lines.
std::vector<std::string> AppendOutput(Store& store, const std::string& job_id,
                                      std::string_view text);

}  // namespace headrace::internal
