#include "python/call_sizer.h"

#include <algorithm>
#include <utility>

namespace headrace::internal {
namespace {

using std::chrono::nanoseconds;

// A call should take this many times its fixed cost, within the next two limits. Longer ones would
// hold up commits, so past the second it takes only twice that cost.
constexpr int kFixedCostsPerCall = 20;
constexpr nanoseconds kLeastCallTime = std::chrono::milliseconds(25);
constexpr nanoseconds kMostCallTime = std::chrono::seconds(1);
constexpr size_t kMostGrowth = 8;

constexpr size_t kCallBytes = size_t{8} << 20;
// For a handler that is bound by memory: its arrays then stay in the CPU's cache.
constexpr size_t kCachedCallBytes = size_t{2} << 20;
// Lists are short for the same reason, and so that a handler that slows down is caught with few.
constexpr nanoseconds kListTime = std::chrono::milliseconds(4);
constexpr size_t kLeastListRows = 2048;

// One small call may have been slow by chance.
constexpr size_t kLeastSamples = 2;
constexpr size_t kKeptSamples = 5;

}  // namespace

size_t CallSizer::rows() const {
  const PythonFunction& function = stage_.function;
  // The worker cuts these into the handler's calls.
  if (function.concurrency > 1) return (function.concurrency + 1) / 2 * function.min_batch;
  return std::clamp(std::max(rows_, probing_ ? 2 * smallest_rows_ : 0), function.min_batch,
                    function.max_batch);
}

size_t CallSizer::bytes() const { return bound_by_memory_ ? kCachedCallBytes : kCallBytes; }

bool CallSizer::HandlerIsSlow() const {
  return last_.time > 2 * kLeastCallTime || kFixedCostsPerCall * fixed_ > kLeastCallTime ||
         TimeFor(4) > kLeastCallTime;
}

std::chrono::duration<double> CallSizer::TimeFor(size_t rows) const {
  if (last_.rows == 0) return std::chrono::duration<double>::max();
  return last_.time * (static_cast<double>(rows) / static_cast<double>(last_.rows));
}

void CallSizer::Record(const Sample& call) {
  last_ = call;
  if (stage_.function.concurrency > 1) return;
  if (call.bytes >= kCachedCallBytes / 4)
    bound_by_memory_ = std::cmp_less(call.time.count(), call.bytes);
  MeasureFixedCost(call);
  // Once calls have grown, there may be no more small ones to compare them with.
  if (rows_ == 1 && smallest_times_.size() < kLeastSamples &&
      kFixedCostsPerCall * call.time > kLeastCallTime) {
    return;
  }

  const nanoseconds target =
      std::clamp(kFixedCostsPerCall * fixed_, kLeastCallTime, std::max(kMostCallTime, 2 * fixed_));
  const size_t ideal = std::min(RowsFor(target, call), std::max(SafeRows(call), call.rows));
  if (call.time <= target) {
    // A small call is mostly overhead, so it can only show that calls may be larger.
    rows_ = std::max(rows_, std::min(ideal, kMostGrowth * call.rows));
  } else {
    rows_ = call.time > 2 * target ? ideal : (rows_ + ideal) / 2;
  }
  if (stage_.takes_lists() && call.rows >= kLeastListRows) {
    rows_ = std::min(
        rows_,
        std::max(RowsFor(std::max(kListTime, kFixedCostsPerCall * fixed_), call), kLeastListRows));
  }
  if (stage_.takes_lists()) rows_ = std::min(rows_, kMaxListRows);
  if (call.result_bytes > 0) rows_ = std::min(rows_, kCallBytes * call.rows / call.result_bytes);
  rows_ = std::clamp<size_t>(rows_, 1, stage_.function.max_batch);
  PlanProbe(call);
}

void CallSizer::MeasureFixedCost(const Sample& call) {
  fixed_ = std::min(fixed_, call.time);
  if (!call.warm) return;
  if (call.rows < smallest_rows_) {
    smallest_rows_ = call.rows;
    smallest_times_.clear();
  }
  if (call.rows == smallest_rows_) {
    smallest_times_.push_back(call.time);
    if (smallest_times_.size() > kKeptSamples) smallest_times_.pop_front();
  } else if (call.rows >= 2 * smallest_rows_ && smallest_times_.size() >= kLeastSamples) {
    const nanoseconds least = std::min(std::ranges::min(smallest_times_), call.time);
    const auto more_rows = static_cast<int64_t>(call.rows - smallest_rows_);
    const nanoseconds of_rows =
        (call.time - least) * static_cast<int64_t>(smallest_rows_) / more_rows;
    fixed_ = std::max(least - of_rows, nanoseconds(0));
    // Less than this is what noise makes of a cost that is all in the rows.
    if (4 * fixed_ < least) fixed_ = {};
  }
}

void CallSizer::PlanProbe(const Sample& call) {
  if (smallest_times_.size() < kLeastSamples) return;
  if (call.rows >= 2 * smallest_rows_) {
    if (std::exchange(probing_, false))
      calls_between_probes_ = std::clamp<size_t>(2 * calls_between_probes_, 4, 64);
    calls_since_probe_ = 0;
  } else if (++calls_since_probe_ > calls_between_probes_) {
    probing_ = rows_ < 2 * smallest_rows_ && SafeRows(call) >= 2 * smallest_rows_;
  }
}

size_t CallSizer::RowsFor(nanoseconds time, const Sample& call) const {
  return call.rows * (time - fixed_).count() / std::max<int64_t>((call.time - fixed_).count(), 1);
}

size_t CallSizer::SafeRows(const Sample& call) const {
  const Duration timeout = stage_.function.timeout;
  if (timeout == Duration(0)) return SIZE_MAX;
  const double times =
      std::chrono::duration<double>(timeout) / 2 / std::max(call.time, nanoseconds(1));
  return static_cast<size_t>(std::min<double>(times, kMostGrowth) * static_cast<double>(call.rows));
}

}  // namespace headrace::internal
