#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "format/letters.h"

namespace headrace::internal {

// Those that an execution has heard of, oldest first. Thread-safe.
class LetterOrders {
 public:
  // Returns whether one is new.
  bool Set(std::vector<LetterOrder> orders) {
    const std::lock_guard lock(mutex_);
    if (orders.empty() || orders.back().number <= newest_) return false;
    orders_ = std::move(orders);
    newest_ = orders_.back().number;
    return true;
  }

  uint64_t newest() const { return newest_; }

  std::vector<LetterOrder> After(uint64_t number) {
    const std::lock_guard lock(mutex_);
    return {std::ranges::upper_bound(orders_, number, {}, &LetterOrder::number), orders_.end()};
  }

 private:
  std::mutex mutex_;
  std::vector<LetterOrder> orders_;
  std::atomic<uint64_t> newest_ = 0;
};

}  // namespace headrace::internal
