// A worker's view of a region that the job writes calls into.
#pragma once

#include <cstddef>
#include <span>

#include "pybind11/pybind11.h"

namespace headrace::internal {

// Maps one region of the shared file.
std::span<char> MapRegion(size_t index, size_t bytes);

// NumPy arrays point straight into the region. If the handler keeps one past its call, the region's
// address is given a private copy of the bytes and left to those arrays, and the shared memory is
// mapped anew elsewhere. So a kept array never changes, and one that is not kept is never copied.
class InputView {
 public:
  InputView(size_t index, size_t bytes);

  std::span<char> bytes() const { return *mapping_; }
  // The base object of the arrays.
  const pybind11::capsule& owner() const { return owner_; }

  // Call before the job may write here again.
  void Detach(size_t used_bytes);

 private:
  void Map();

  size_t index_;
  size_t size_;
  std::span<char>* mapping_ = nullptr;  // Belongs to `owner_`.
  pybind11::capsule owner_;
};

}  // namespace headrace::internal
