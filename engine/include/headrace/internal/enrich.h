// The typed half of a look-up in a map or a table.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "headrace/internal/flow.h"
#include "headrace/record.h"
#include "headrace/table.h"

namespace headrace::internal {

// An optional of `value_type` for each key. Throws std::invalid_argument if a value is of another.
using LookUp = std::function<EncodedBatch(EncodedBatch keys, const std::string& value_type)>;

// A stage that may look keys up in that map.
Flow LookingUp(const Flow& input, const std::string& map, const ValueType& type,
               std::function<BatchPtr(Batch&, const LookUp&)> function);

template <typename T, typename V>
struct Found {
  T item;
  std::optional<V> value;
  std::string error;  // Why the map's value is not a V.
};

// Halves the items until those with a value of the wrong type are alone.
template <typename K, typename T, typename V>
void FindValues(std::span<std::pair<K, T>> items, const LookUp& look_up, const std::string& map,
                std::vector<Found<T, V>>& out) {
  EncodedBatch keys{.type = Wire<K>::Name(), .count = items.size()};
  for (const auto& [key, item] : items) Wire<K>::Put(key, keys.data);
  try {
    auto values = DecodeAll<std::optional<V>>(look_up(std::move(keys), Wire<V>::Name()));
    for (size_t i = 0; i < items.size(); ++i)
      out.push_back({std::move(items[i].second), std::move(values.at(i))});
  } catch (const std::invalid_argument& error) {
    if (items.size() == 1) {
      out.push_back(
          {std::move(items[0].second), std::nullopt,
           error.what() + (", for the key " + Describe(items[0].first) + " of map/" + map)});
      return;
    }
    FindValues(items.first(items.size() / 2), look_up, map, out);
    FindValues(items.subspan(items.size() / 2), look_up, map, out);
  }
}

// `keyed` has pairs of a key and an item. Calls `function(item, value)`, with one look-up a batch.
template <typename K, typename T, typename V, typename Out, typename Function>
Flow Enrich(const Flow& keyed, const std::string& map, Function function) {
  const auto find = [map](Batch& batch, const LookUp& look_up) {
    std::vector<std::pair<K, T>> items;
    MoveItems(batch, items);
    std::vector<Found<T, V>> found;
    FindValues<K, T, V>(items, look_up, map, found);
    BatchPtr out = BatchOf(std::move(found));
    out->times = batch.times;
    return out;
  };
  const auto apply = [function](Batch& batch, Rejects& rejects) mutable {
    Builder<Out> out(batch.size());
    Items<Found<T, V>> items(batch);
    for (size_t row = 0; row < batch.size(); ++row) {
      const Found<T, V>& found = items[row];
      try {
        if (!found.error.empty()) throw std::invalid_argument(found.error);
        out.Add(Out(function(found.item, found.value)), batch.times[row]);
      } catch (...) {
        rejects.RejectForNow(Describe(found.item), CaughtError(),
                             {Wire<T>::Name(), Encode(found.item), batch.times[row]});
      }
    }
    return out.Finish();
  };
  return LookingUp(keyed, map, TypeOf<Found<T, V>>(), find)
      .Transform("map", TypeOf<Out>(), apply)
      .ReplayedFrom(keyed)
      .MadeOf({keyed});
}

struct FoundRow {
  std::shared_ptr<const Record> row;  // Null if the table has none.
  std::string error;                  // Why the key cannot be looked up.
};

// A key is its text, and that of several columns is a JSON array. Without one, no row is found.
using RowKeys = std::vector<std::optional<std::string>>;
using FindRows = std::function<std::vector<FoundRow>(const RowKeys&)>;

// Thread-safe.
class RowFinder {
 public:
  virtual ~RowFinder() = default;
  // Throws if the table cannot be used.
  virtual void Open(Host& host) = 0;
  virtual std::vector<FoundRow> Find(Host& host, const RowKeys& keys) = 0;
};

template <typename K>
std::optional<std::string> KeyText(const K& key) {
  return Describe(key);
}
template <typename K>
std::optional<std::string> KeyText(const std::optional<K>& key) {
  return key ? KeyText(*key) : std::nullopt;
}

// A stage that may look keys up in that table.
Flow LookingUpRows(const Flow& input, const Table& table, const ValueType& type,
                   std::function<BatchPtr(Batch&, Rejects&, const FindRows&)> function);

template <typename T, typename Out, typename KeyOf, typename Function>
Flow EnrichFromTable(const Flow& input, const Table& table, KeyOf key_of, Function function) {
  const auto apply = [=](Batch& batch, Rejects& rejects, const FindRows& find) mutable {
    RowKeys keys(batch.size());
    std::vector<bool> has_key(batch.size());
    ForEachItem<T>(batch, rejects, [&](const T& item, size_t row) {
      keys[row] = KeyText(std::invoke(key_of, item));
      has_key[row] = true;
    });
    const std::vector<FoundRow> found = find(keys);
    Builder<Out> out(batch.size());
    ForEachItem<T>(batch, rejects, [&](const T& item, size_t row) {
      if (!found[row].error.empty()) throw std::invalid_argument(found[row].error);
      if (has_key[row]) out.Add(Out(function(item, found[row].row.get())), batch.times[row]);
    });
    return out.Finish();
  };
  return LookingUpRows(input, table, TypeOf<Out>(), apply);
}

}  // namespace headrace::internal
