// Chooses how many rows a call has. A call costs a fixed part and a part for each row, and the
// fixed part is found by comparing the smallest calls with a larger one.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>

#include "plan/plan.h"

namespace headrace::internal {

class CallSizer {
 public:
  explicit CallSizer(const PythonStage& stage) : stage_(stage) {}

  size_t rows() const;
  size_t bytes() const;
  // The handler spends little more on a byte than a copy would.
  bool bound_by_memory() const { return bound_by_memory_; }

  // A handler this slow gains nothing from a second call in flight, which might wait behind the
  // first while another worker is free, or pay a fixed cost for few rows.
  bool HandlerIsSlow() const;
  // What one worker would take at the pace of the last call. Very long before the first.
  std::chrono::duration<double> TimeFor(size_t rows) const;

  struct Sample {
    size_t rows = 0;
    size_t bytes = 0;
    std::chrono::nanoseconds time{};
    bool warm = true;  // Not a worker's first call, in which a model may load.
    size_t result_bytes = 0;
  };
  void Record(const Sample& call);

 private:
  void MeasureFixedCost(const Sample& call);
  void PlanProbe(const Sample& call);
  // How many rows would fill that time, to judge by this call.
  size_t RowsFor(std::chrono::nanoseconds time, const Sample& call) const;
  // The most that stay within half the timeout, even if no part of the cost is fixed.
  size_t SafeRows(const Sample& call) const;

  const PythonStage& stage_;
  size_t rows_ = 1;
  Sample last_;
  bool bound_by_memory_ = false;

  std::chrono::nanoseconds fixed_{};
  size_t smallest_rows_ = SIZE_MAX;
  std::deque<std::chrono::nanoseconds> smallest_times_;  // Of the last few calls of that size.

  // A handler that is slow on one row is sometimes given two, to see whether they cost more.
  bool probing_ = false;
  size_t calls_since_probe_ = 0;
  size_t calls_between_probes_ = 0;
};

}  // namespace headrace::internal
