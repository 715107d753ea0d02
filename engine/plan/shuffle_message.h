// An item of a shuffle log. See runtime/shuffle.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "headrace/codec.h"
#include "headrace/time.h"

namespace headrace::internal {

struct ShuffleMessage {
  enum class Kind : uint8_t { kItems, kSignal, kMilestone };
  Kind kind = Kind::kItems;
  uint64_t to = 0;    // A stage, or the milestone's number.
  uint64_t from = 0;  // An instance of the stage before it, or the slot that reached the milestone.
  uint8_t signal = 0;
  std::string type;
  uint64_t count = 0;
  Bytes data;
  std::vector<Timestamp> times;  // The items', or the signal's.
};

inline std::string ShuffleLog(const std::string& job_id, size_t slot) {
  return "shuffle/" + job_id + "/" + std::to_string(slot);
}

}  // namespace headrace::internal
