#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "headrace/internal/operator.h"
#include "headrace/internal/typed_readers.h"

namespace headrace::internal {

// Pairs each item with the current value of its key in a map, in one look-up a batch.
template <typename T, typename K, typename V>
class LookUpOperator final : public Operator {
 public:
  LookUpOperator(Context& context, std::string log) : Operator(context), log_(std::move(log)) {}

  void Push(BatchPtr batch) override {
    std::vector<std::pair<K, T>>& items = ItemsOf<std::pair<K, T>>(*batch);
    EncodedBatch keys{.type = Wire<K>::Name(), .count = items.size()};
    for (const auto& [key, item] : items) Wire<K>::Put(key, keys.data);
    auto values =
        DecodeAll<std::optional<V>>(LookUp(context(), log_, std::move(keys), Wire<V>::Name()));
    auto out = std::make_unique<BatchOf<std::pair<T, std::optional<V>>>>();
    for (size_t i = 0; i < items.size(); ++i) {
      out->Add({std::move(items[i].second), std::move(values.at(i))}, batch->times[i]);
    }
    context().Emit(std::move(out));
  }

 private:
  std::string log_;
};

}  // namespace headrace::internal
