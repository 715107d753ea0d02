// The rows of a call to a pipeline's function that has state for each key, as
// python_runner/headrace_worker/pipeline/keyed_steps.py reads them.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "python/worker_pool.h"

namespace headrace::internal {

enum KeyInput : uint8_t {
  kKeyIn,
  kStateIn,
  kTimerIn,
  kWatermarkIn,
  kClockIn,
  kOccasionIn,
  kShapeIn,
  kItemsIn
};
enum KeyResult : uint8_t { kStateOut, kTimerOut, kReminderOut, kResultsOut, kFailuresOut };

// Why a row has no items or unusual ones, as a sum of these.
enum Occasion : uint8_t {
  kTimerFires = 1,
  kReminderFires = 2,
  kInputEnds = 4,
  kCrashedBefore = 8,  // The timer is only to be removed.
  kStateEvolves = 16,
  kReplayed = 32,  // Its items are dead letters.
  // With that: it has no key, and its state is a dead letter of a later step, as AtStep makes it.
  kAtLaterStep = 64,
};

struct KeyRow {
  // All but its list of items.
  void AddTo(Column& input) const;

  std::string_view key;
  std::string_view state;
  Timestamp timer = kNever;
  Timestamp watermark = kNoTime;
  Timestamp clock;
  int64_t occasion = 0;
  std::string_view shape;  // That which the state was saved with, if it evolves.
};

template <typename T>
void AddScalar(Column& column, T value) {
  column.values.Add(value);
  ++column.rows;
}

// These throw if the pool has failed.
void RequirePool(WorkerPool& pool);
void SubmitAndWait(WorkerPool& pool, const std::shared_ptr<Ticket>& ticket);

// Has the stage's workers convert the pickles of a snapshot.
StateConversion EvolveInPython(const Node& node, const SavedState& saved);

}  // namespace headrace::internal
