#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace headrace::internal {

struct Line {
  std::string_view text;
  uint64_t number = 0;       // From 1 in each file.
  bool before_items = true;  // No earlier line of the file has yielded an item.
};

// Returns a line's item, or nothing. If it throws, the line is rejected with its file and number.
using CleanLine = std::function<std::optional<std::string>(const Line&)>;

}  // namespace headrace::internal
