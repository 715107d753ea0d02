// The one stateless operator. Map and filter are functions that add one item, or at most one.
#pragma once

#include <memory>
#include <utility>

#include "headrace/internal/operator.h"

namespace headrace::internal {

// `function(item, add)` calls `add(result)` any number of times. It may move from the item.
template <typename In, typename Out, typename Function>
class FlatMapOperator final : public Operator {
 public:
  FlatMapOperator(Context& context, Function function)
      : Operator(context), function_(std::move(function)) {}

  void Push(BatchPtr batch) override {
    auto out = std::make_unique<BatchOf<Out>>();
    out->items.reserve(batch->size());
    ForEachItem<In>(context(), *batch, [&](In& item, Timestamp time) {
      function_(item, [&](Out result) { out->Add(std::move(result), time); });
    });
    batch.reset();
    context().Emit(std::move(out));
  }

 private:
  Function function_;
};

// Stands where only the edges do something: a merge or a rebalance.
class PassOperator final : public Operator {
 public:
  using Operator::Operator;
  void Push(BatchPtr batch) override { context().Emit(std::move(batch)); }
};

}  // namespace headrace::internal
