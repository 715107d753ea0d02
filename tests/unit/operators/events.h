#pragma once

#include <ostream>

#include "every_way.h"

namespace headrace {

struct Event {
  Timestamp Time() const { return At(milliseconds); }
  bool operator==(const Event&) const = default;

  int key = 0;
  int64_t milliseconds = 0;
};

using Events = Stream<Event>;

inline std::ostream& operator<<(std::ostream& out, const Event& event) {
  return out << internal::Describe(event);
}

template <typename K, typename T>
std::ostream& operator<<(std::ostream& out, const KeyedWindowResult<K, T>& result) {
  return out << internal::Describe(result);
}

}  // namespace headrace
