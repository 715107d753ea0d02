// What a job's process counts about itself. Any thread may read or add to it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "headrace/internal/encoded_batch.h"
#include "runtime/slot_figures.h"

namespace headrace::internal {

// An instance that makes watermarks, and has not ended.
struct SplitTime {
  Timestamp watermark = kNoTime;
  bool idle = false;
  std::chrono::steady_clock::time_point moved;  // When it last had an item or a new watermark.
};

// Summed over a stage's instances.
struct StageMetrics {
  std::atomic<int64_t> instances = 0;
  std::atomic<uint64_t> items_in = 0;
  std::atomic<uint64_t> items_out = 0;
  std::atomic<uint64_t> late = 0;
  std::atomic<uint64_t> dead_letters = 0;
  std::atomic<size_t> letter_bytes = 0;  // Of those that it keeps.
  std::atomic<uint64_t> lost = 0;
  std::atomic<int64_t> busy_ns = 0;
  std::atomic<int64_t> full_ns = 0;  // An average, and not a sum.
  std::atomic<Timestamp> watermark = kNoTime;

  std::mutex mutex;                                          // Guards the rest.
  std::map<size_t, std::pair<uint64_t, uint64_t>> progress;  // Done and total, by instance.
  std::deque<std::pair<std::string, std::string>> recent_dead_letters;  // Items and their errors.
  std::map<std::string, SplitTime> split_times;
  std::string delay;
};

struct JobMetrics {
  explicit JobMetrics(size_t stage_count) : stages(stage_count) {}

  std::vector<StageMetrics> stages;
  std::atomic<uint64_t> commits = 0;
  std::atomic<uint64_t> commit_bytes = 0;
  std::atomic<int64_t> commit_ns = 0;
  std::atomic<uint64_t> state_stalls = 0;  // Barriers that sources waited for, for lack of memory.

  std::mutex mutex;  // Guards the rest.
  std::map<size_t, SlotFigures> slots;
};

}  // namespace headrace::internal
