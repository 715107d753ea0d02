// A batch as Python workers take and return it: columns in Arrow's layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "headrace/internal/batch.h"

namespace headrace::internal {

// Numbers of `width` bytes each or, when that is zero, byte strings between `offsets`.
struct Column {
  size_t width = 0;
  std::vector<uint64_t> offsets;
  std::unique_ptr<char[]> data;

  size_t Offset(size_t row) const { return width == 0 ? offsets[row] : row * width; }
  std::string_view Range(size_t begin, size_t end) const {
    return {data.get() + Offset(begin), Offset(end) - Offset(begin)};
  }
  std::string_view operator[](size_t row) const { return Range(row, row + 1); }
};

struct Rows {
  size_t count = 0;
  std::vector<Column> columns;

  // The memory that rows [begin, end) take, offsets included.
  size_t Bytes(size_t begin, size_t end) const {
    size_t bytes = 0;
    for (const Column& column : columns) {
      bytes += column.Range(begin, end).size();
      if (column.width == 0) bytes += (end - begin) * sizeof(uint64_t);
    }
    return bytes;
  }
};

inline std::string_view BytesOf(const std::string& text) { return text; }
inline std::string_view BytesOf(const Bytes& bytes) { return bytes.data; }

template <TextOrBytes T>
Column StringColumn(const std::vector<T>& items) {
  Column column{.offsets = std::vector<uint64_t>(items.size() + 1)};
  for (size_t i = 0; i < items.size(); ++i) {
    column.offsets[i + 1] = column.offsets[i] + BytesOf(items[i]).size();
  }
  column.data = std::make_unique_for_overwrite<char[]>(column.offsets.back());
  for (size_t i = 0; i < items.size(); ++i) {
    const std::string_view bytes = BytesOf(items[i]);
    std::memcpy(column.data.get() + column.offsets[i], bytes.data(), bytes.size());
  }
  return column;
}

template <typename T>
auto NumbersOf(const T& item) {
  if constexpr (std::is_arithmetic_v<T>) {
    return std::tuple<T>(item);
  } else {
    return Tie(item);
  }
}

template <typename T>
using NumberFields = decltype(Untie(NumbersOf(std::declval<const T&>())));

template <typename Fields>
inline constexpr bool kAllNumbers = false;
template <typename... Fields>
inline constexpr bool kAllNumbers<std::tuple<Fields...>> = sizeof...(Fields) > 0 &&
                                                           (std::is_arithmetic_v<Fields> && ...);

// A number, or a struct, tuple or array of numbers.
template <typename T>
concept Numbers =
    (std::is_arithmetic_v<T> || TupleLike<T> || PlainStruct<T>) && kAllNumbers<NumberFields<T>>;

// How items of one type lie in rows.
template <typename T>
struct RowFormat;

template <TextOrBytes T>
struct RowFormat<T> {
  static std::vector<std::string> Types() { return {Wire<T>::Name()}; }
  static Rows Pack(const std::vector<T>& items) {
    Rows rows{.count = items.size()};
    rows.columns.push_back(StringColumn(items));
    return rows;
  }
  static T Unpack(const Rows& rows, size_t row) { return T{std::string(rows.columns[0][row])}; }
};

template <Numbers T>
struct RowFormat<T> {
  template <size_t Index>
  using Field = std::tuple_element_t<Index, NumberFields<T>>;
  static constexpr auto kFields = std::make_index_sequence<std::tuple_size_v<NumberFields<T>>>();

  static std::vector<std::string> Types() {
    return []<size_t... Index>(std::index_sequence<Index...>) {
      return std::vector<std::string>{Wire<Field<Index>>::Name()...};
    }(kFields);
  }

  static Rows Pack(const std::vector<T>& items) {
    Rows rows{.count = items.size()};
    [&]<size_t... Index>(std::index_sequence<Index...>) {
      (rows.columns.push_back(PackField<Index>(items)), ...);
    }(kFields);
    return rows;
  }

  static T Unpack(const Rows& rows, size_t row) {
    return [&]<size_t... Index>(std::index_sequence<Index...>) {
      return T{Decode<Field<Index>>(rows.columns[Index][row])...};
    }(kFields);
  }

 private:
  template <size_t Index>
  static Column PackField(const std::vector<T>& items) {
    constexpr size_t kWidth = sizeof(Field<Index>);
    auto data = std::make_unique_for_overwrite<char[]>(items.size() * kWidth);
    char* next = data.get();
    for (const T& item : items) {
      const Field<Index> value = std::get<Index>(NumbersOf(item));
      std::memcpy(next, &value, kWidth);
      next += kWidth;
    }
    return {.width = kWidth, .data = std::move(data)};
  }
};

}  // namespace headrace::internal
