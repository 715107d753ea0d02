// A batch on its way through a pool, and the calls that it is cut into.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"

namespace headrace::internal {

struct RowFailure {
  size_t row = 0;
  std::string error;
  size_t step = 0;  // Of a pipeline's fused functions.
};

// Results that came from the input rows from `row` on, but for those that failed.
struct ResultRange {
  Column results;
  size_t row = 0;
};

struct Ticket {
  // Once it is done: puts the results and failures in the order of their rows.
  void Sort() {
    std::ranges::sort(failures, {}, &RowFailure::row);
    std::ranges::sort(results, {}, &ResultRange::row);
  }
  // Once it is sorted: the input row of each result of a range.
  std::vector<size_t> RowsOf(const ResultRange& range) const {
    std::vector<size_t> rows;
    auto failure = std::ranges::lower_bound(failures, range.row, {}, &RowFailure::row);
    for (size_t row = range.row; rows.size() < range.results.rows; ++row) {
      if (failure != failures.end() && failure->row == row) {
        ++failure;
      } else {
        rows.push_back(row);
      }
    }
    return rows;
  }
  // Set by whoever submits it.
  Column input;
  std::function<void()> waker;   // Called when it leaves the queue, and when it is done.
  std::optional<size_t> worker;  // The only one that may take it.
  const void* group = nullptr;   // Only tickets of one group and epoch share a call.
  uint64_t epoch = 0;
  bool stops_at_failure = false;  // Done as soon as one row fails.

  bool replayed = false;   // Its rows have failed before, which says nothing of the handler.
  bool continued = false;  // The stage has run before this start.

  // The pool's until `done`. Neither list is in any order.
  std::vector<ResultRange> results;
  std::vector<RowFailure> failures;
  std::chrono::steady_clock::time_point due;  // From then on it waits for no fuller call.
  size_t dispatched = 0;
  size_t settled = 0;
  std::atomic<bool> done = false;  // The submitter sets this to abandon the ticket.
};

struct RowSpan {
  std::shared_ptr<Ticket> ticket;
  size_t begin = 0;
  size_t end = 0;
  size_t size() const { return end - begin; }
};

// The rows of one request to a worker.
struct Call {
  std::vector<RowSpan> spans;
  size_t rows = 0;
  int failures = 0;
  size_t step = 0;      // Where it last crashed.
  bool alone = false;   // It shares its worker with no other call, so that a crash is its own.
  bool probes = false;  // It was sent to see whether an outage is over.
};

// Rows of a call that have no results, as in worker.proto.
struct Gap {
  size_t begin = 0;
  size_t end = 0;
  int tries = 0;
  std::string error;
  bool rejected = false;
};

// What a worker made of a call.
struct CallResults {
  Column results;
  std::vector<Gap> gaps;
  std::chrono::nanoseconds time{};
  bool warm = true;  // It was not the worker's first call.
  bool outage = false;
};

}  // namespace headrace::internal
