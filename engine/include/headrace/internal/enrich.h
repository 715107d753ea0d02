#pragma once

#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "headrace/internal/operator.h"
#include "headrace/internal/typed_readers.h"

namespace headrace::internal {

template <typename T, typename V>
struct Found {
  T item;
  std::optional<V> value;
  std::string error;  // Why the map's value is not a V.
};

// Stands for the item alone in a dead letter.
template <typename T, typename V>
std::string Describe(const Found<T, V>& found) {
  return Describe(found.item);
}

// Pairs each item with the current value of its key in a map, in one look-up a batch.
template <typename T, typename K, typename V>
class LookUpOperator final : public Operator {
 public:
  LookUpOperator(Context& context, std::string log) : Operator(context), log_(std::move(log)) {}

  void Push(BatchPtr batch) override {
    const std::span items = ItemsOf<std::pair<K, T>>(*batch);
    auto out = std::make_unique<BatchOf<Found<T, V>>>();
    out->times = batch->times;
    Find(items, out->items);
    context().Emit(std::move(out));
  }

 private:
  // Halves the items until those with a value of the wrong type are alone.
  void Find(std::span<std::pair<K, T>> items, std::vector<Found<T, V>>& out) {
    EncodedBatch keys{.type = Wire<K>::Name(), .count = items.size()};
    for (const auto& [key, item] : items) Wire<K>::Put(key, keys.data);
    try {
      auto values =
          DecodeAll<std::optional<V>>(LookUp(context(), log_, std::move(keys), Wire<V>::Name()));
      for (size_t i = 0; i < items.size(); ++i)
        out.push_back({std::move(items[i].second), std::move(values.at(i))});
    } catch (const std::invalid_argument& error) {
      if (items.size() == 1) {
        out.push_back(
            {std::move(items[0].second), std::nullopt,
             error.what() + (", for the key " + Describe(items[0].first) + " of " + log_)});
        return;
      }
      Find(items.first(items.size() / 2), out);
      Find(items.subspan(items.size() / 2), out);
    }
  }

  std::string log_;
};

}  // namespace headrace::internal
