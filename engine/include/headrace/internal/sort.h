#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "headrace/internal/operator.h"

namespace headrace::internal {

// Holds a bounded stream in memory and emits it, stably sorted, at its end. Each commit saves only
// the run of items that came since the one before.
template <typename T, typename Less>
class SortOperator final : public Operator {
 public:
  SortOperator(Context& context, Less less) : Operator(context), less_(std::move(less)) {}

  void Restore(std::string_view key, std::string_view value) override {
    runs_[Decode<uint64_t>(key)] = Decode<std::vector<T>>(value);
    saved_runs_ = runs_.size();
  }

  void Push(BatchPtr batch) override {
    std::ranges::move(ItemsOf<T>(*batch), std::back_inserter(runs_[saved_runs_]));
  }

  void Advance(Signal signal) override {
    if (signal.kind != Signal::Kind::kEnd) return;
    std::vector<T> all;
    for (auto& [number, run] : std::exchange(runs_, {})) {
      std::ranges::move(run, std::back_inserter(all));
    }
    std::stable_sort(all.begin(), all.end(), less_);
    for (auto next = std::make_move_iterator(all.begin()); next.base() != all.end();) {
      const auto first = std::exchange(next, next + std::min(kBatchItems, all.end() - next.base()));
      context().Emit(std::make_unique<BatchOf<T>>(std::vector<T>(first, next)));
    }
    context().Forward(signal);
  }

  void Save(StateWriter& state) override {
    if (const auto run = runs_.find(saved_runs_); run != runs_.end()) {
      state.Put(Encode(saved_runs_++), Encode(run->second));
    }
    while (saved_runs_ > runs_.size()) state.Delete(Encode(--saved_runs_));
  }

 private:
  static constexpr std::ptrdiff_t kBatchItems = 8192;

  Less less_;
  std::map<uint64_t, std::vector<T>> runs_;
  uint64_t saved_runs_ = 0;
};

}  // namespace headrace::internal
