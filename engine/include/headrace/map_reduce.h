// Map-reduce in one call, on the same runtime as pipelines but inside the caller's process.
//
// The objects are dealt round-robin into one batch for each worker, or for each object if there are
// fewer. With no objects there is one empty batch. The batches are mapped in parallel, and the
// results folded in batch order. If a batch fails, the call returns its error.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "headrace/aggregates.h"
#include "headrace/internal/libexec.h"
#include "headrace/python.h"

namespace headrace {

struct MapReduceOptions {
  size_t workers = 0;  // Zero means one for each usable CPU.
};

namespace internal {

size_t BatchCount(size_t objects, MapReduceOptions options);
absl::Status MapBatches(size_t batches, const std::function<void(size_t)>& map);
absl::StatusOr<std::vector<std::string>> MapBatchesInPython(std::vector<std::string> objects,
                                                            const PythonFunction& map,
                                                            MapReduceOptions options);

template <typename T>
std::vector<std::vector<T>> Deal(std::vector<T> objects, MapReduceOptions options) {
  std::vector<std::vector<T>> batches(BatchCount(objects.size(), options));
  for (size_t i = 0; i < objects.size(); ++i) {
    batches[i % batches.size()].push_back(std::move(objects[i]));
  }
  return batches;
}

}  // namespace internal

// `map(const std::vector<T>& batch)` is called on several threads at once, and returns a partial
// result. `reduce(total, partial)` returns the new total, starting from the first batch's result.
template <typename T, std::invocable<const std::vector<T>&> Map,
          typename R = internal::ResultOf<Map, const std::vector<T>&>, std::invocable<R, R> Reduce>
absl::StatusOr<R> MapReduce(std::vector<T> objects, Map map, Reduce reduce,
                            MapReduceOptions options = {}) {
  const std::vector<std::vector<T>> batches = internal::Deal(std::move(objects), options);
  std::vector<std::vector<R>> partials(batches.size());
  absl::Status status = internal::MapBatches(
      batches.size(), [&](size_t index) { partials[index].push_back(map(batches[index])); });
  if (!status.ok()) return status;
  R total = std::move(partials[0][0]);
  for (size_t i = 1; i < partials.size(); ++i) {
    total = reduce(std::move(total), std::move(partials[i][0]));
  }
  return total;
}

// With no reducer, for work that is done for its effect.
template <typename T, std::invocable<const std::vector<T>&> Map>
absl::Status MapReduce(std::vector<T> objects, Map map, MapReduceOptions options = {}) {
  const std::vector<std::vector<T>> batches = internal::Deal(std::move(objects), options);
  return internal::MapBatches(batches.size(), [&](size_t index) { map(batches[index]); });
}

// The Python function takes a batch as a list of str, and returns one str. It is never retried.
template <std::invocable<std::string, std::string> Reduce>
absl::StatusOr<std::string> MapReduce(std::vector<std::string> objects, const PythonFunction& map,
                                      Reduce reduce, MapReduceOptions options = {}) {
  auto partials = internal::MapBatchesInPython(std::move(objects), map, options);
  if (!partials.ok()) return partials.status();
  std::string total = std::move(partials->front());
  for (size_t i = 1; i < partials->size(); ++i) {
    total = reduce(std::move(total), std::move((*partials)[i]));
  }
  return total;
}

// With no reducer, it may return None.
inline absl::Status MapReduce(std::vector<std::string> objects, const PythonFunction& map,
                              MapReduceOptions options = {}) {
  return internal::MapBatchesInPython(std::move(objects), map, options).status();
}

}  // namespace headrace
