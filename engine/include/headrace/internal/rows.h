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

// Numbers of `width` bytes, one every `stride` bytes, so that a column can be a field of items
// that lie in a vector. When the width is zero, byte strings between `offsets`.
struct Column {
  size_t width = 0;
  size_t stride = 0;
  std::vector<uint64_t> offsets;
  std::shared_ptr<const char[]> data;

  size_t Offset(size_t row) const { return width == 0 ? offsets[row] : row * stride; }
  // The size of the values of rows [begin, end).
  size_t Bytes(size_t begin, size_t end) const {
    return width == 0 ? offsets[end] - offsets[begin] : (end - begin) * width;
  }
  std::string_view operator[](size_t row) const {
    return {data.get() + Offset(row), Bytes(row, row + 1)};
  }
};

struct Rows {
  size_t count = 0;
  std::vector<Column> columns;

  // The memory that rows [begin, end) take, offsets included.
  size_t Bytes(size_t begin, size_t end) const {
    size_t bytes = 0;
    for (const Column& column : columns) {
      bytes += column.Bytes(begin, end);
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
  auto data = std::make_unique_for_overwrite<char[]>(column.offsets.back());
  for (size_t i = 0; i < items.size(); ++i) {
    const std::string_view bytes = BytesOf(items[i]);
    std::memcpy(data.get() + column.offsets[i], bytes.data(), bytes.size());
  }
  column.data = std::move(data);
  return column;
}

template <typename T>
auto NumbersOf(const T& item) {
  if constexpr (std::is_arithmetic_v<T>) {
    return std::tie(item);
  } else {
    return Tie(item);
  }
}

template <typename T>
using NumberFields = decltype(Untie(NumbersOf(std::declval<const T&>())));

template <typename Fields>
inline constexpr bool kAllNumbers = false;
template <typename... Fields>
inline constexpr bool kAllNumbers<std::tuple<Fields...>> =
    sizeof...(Fields) > 0 && std::conjunction_v<std::is_arithmetic<Fields>...>;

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
  static Rows Pack(std::vector<T>&& items) {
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

  // Copies nothing: the columns share the items, of which there is at least one.
  static Rows Pack(std::vector<T>&& items) {
    // A vector of bool has no bytes to point at.
    using Stored = std::conditional_t<std::is_same_v<T, bool>, char, T>;
    const auto kept = std::make_shared<std::vector<Stored>>();
    if constexpr (std::is_same_v<T, bool>) {
      kept->assign(items.begin(), items.end());
    } else {
      *kept = std::move(items);
    }
    Rows rows{.count = kept->size()};
    const auto add = [&](const auto& field) {
      rows.columns.push_back({.width = sizeof(field),
                              .stride = sizeof(Stored),
                              .data = {kept, reinterpret_cast<const char*>(&field)}});
    };
    std::apply([&](const auto&... fields) { (add(fields), ...); }, NumbersOf(kept->front()));
    return rows;
  }

  static T Unpack(const Rows& rows, size_t row) {
    return [&]<size_t... Index>(std::index_sequence<Index...>) {
      return T{Decode<Field<Index>>(rows.columns[Index][row])...};
    }(kFields);
  }
};

}  // namespace headrace::internal
