// What an instance of a sink stores.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace headrace::internal {

struct SinkPosition {
  int64_t number = 0;  // Of the last load that it prepared.
  std::string position;
};

// A load is stored in pieces, so that no store's limit on a record bounds it.
struct PendingKey {
  std::string writer;
  int64_t number = 0;
  uint64_t piece = 0;

  auto operator<=>(const PendingKey&) const = default;
};

// The arguments of WriterContext::Refuse.
struct Refusal {
  std::string item;
  std::string error;
  std::string record;
};

}  // namespace headrace::internal
