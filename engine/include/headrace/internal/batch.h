// The unit that travels between operators. Virtual calls, queues and locks are paid per batch.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "headrace/internal/encoded_batch.h"
#include "headrace/item.h"

namespace headrace::internal {

class Batch {
 public:
  virtual ~Batch() = default;
  virtual size_t size() const = 0;
  virtual size_t MemoryBytes() const = 0;
  virtual std::unique_ptr<Batch> Clone() const = 0;
  // Moves items [begin, end) into a new batch.
  virtual std::unique_ptr<Batch> Extract(size_t begin, size_t end) = 0;
  virtual EncodedBatch Encoded() const = 0;
  // As topics and maps receive the items: window results lose their frame (see item.h).
  virtual EncodedBatch Published() const = 0;

  Times times;
};

using BatchPtr = std::unique_ptr<Batch>;

template <typename T>
const T& PublishedPart(const T& item) {
  return item;
}
template <typename T>
const T& PublishedPart(const WindowResult<T>& result) {
  return result.value;
}
template <typename K, typename T>
std::pair<K, T> PublishedPart(const KeyedWindowResult<K, T>& result) {
  return {result.key, result.value};
}

template <typename T>
using PublishedType = std::remove_cvref_t<decltype(PublishedPart(std::declval<const T&>()))>;

template <typename T>
class BatchOf final : public Batch {
 public:
  BatchOf() = default;
  explicit BatchOf(std::vector<T> initial) : items(std::move(initial)) {}

  void Add(T item, Timestamp time) {
    times.Add(items.size(), time);
    items.push_back(std::move(item));
  }

  size_t size() const override { return items.size(); }
  size_t MemoryBytes() const override { return Wire<std::vector<T>>::HeapBytes(items); }
  BatchPtr Clone() const override { return std::make_unique<BatchOf>(*this); }

  BatchPtr Extract(size_t begin, size_t end) override {
    auto part = std::make_unique<BatchOf>();
    part->items.reserve(end - begin);
    for (size_t i = begin; i < end; ++i) part->Add(std::move(items[i]), times[i]);
    return part;
  }

  EncodedBatch Encoded() const override {
    EncodedBatch batch = EncodeAll(items);
    batch.times = times;
    return batch;
  }

  EncodedBatch Published() const override {
    if constexpr (std::same_as<PublishedType<T>, T>) {
      return Encoded();
    } else {
      BatchOf<PublishedType<T>> parts;
      for (const T& result : items) parts.Add(PublishedPart(result), result.end);
      return parts.Encoded();
    }
  }

  std::vector<T> items;
};

// The DSL's types guarantee that `batch` holds T.
template <typename T>
std::vector<T>& ItemsOf(Batch& batch) {
  return static_cast<BatchOf<T>&>(batch).items;
}

template <typename T>
BatchPtr DecodeBatch(EncodedBatch encoded) {
  auto batch = std::make_unique<BatchOf<T>>();
  batch->times = std::exchange(encoded.times, {});
  batch->items = DecodeAll<T>(std::move(encoded));
  return batch;
}

}  // namespace headrace::internal
