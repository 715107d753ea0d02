// Views the fields of a tuple or a plain struct as a tuple of references.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace headrace::internal {

template <typename T>
concept TupleLike = requires { std::tuple_size<T>::value; };

template <size_t>
struct AnyField {
  template <typename T>
  operator T() const {
    __builtin_unreachable();  // Never called, but a local type needs it defined.
  }  // NOLINT(google-explicit-constructor): stands in for a field of any type
};

inline constexpr size_t kMaxFields = 12;

template <typename T, size_t... Index>
consteval bool TakesFields(std::index_sequence<Index...> /*count*/) {
  return requires { T{AnyField<Index>{}...}; };
}

template <typename T, size_t Count = kMaxFields + 1>
consteval size_t FieldCount() {
  if constexpr (Count == 0 || TakesFields<T>(std::make_index_sequence<Count>())) {
    return Count;
  } else {
    return FieldCount<T, Count - 1>();
  }
}

template <typename T>
concept PlainStruct =
    std::is_class_v<T> && std::is_aggregate_v<T> && !TupleLike<T> && FieldCount<T>() <= kMaxFields;

template <TupleLike T>
auto Tie(const T& value) {
  return std::apply([](const auto&... fields) { return std::tie(fields...); }, value);
}

// C++20 has no structured binding of a pack, so each count needs its own.
template <PlainStruct T>
auto Tie([[maybe_unused]] const T& value) {
#define HEADRACE_TIE(count, ...)              \
  if constexpr (FieldCount<T>() == (count)) { \
    const auto& [__VA_ARGS__] = value;        \
    return std::tie(__VA_ARGS__);             \
  }
  if constexpr (FieldCount<T>() == 0) return std::tuple<>();
  HEADRACE_TIE(1, a)
  HEADRACE_TIE(2, a, b)
  HEADRACE_TIE(3, a, b, c)
  HEADRACE_TIE(4, a, b, c, d)
  HEADRACE_TIE(5, a, b, c, d, e)
  HEADRACE_TIE(6, a, b, c, d, e, f)
  HEADRACE_TIE(7, a, b, c, d, e, f, g)
  HEADRACE_TIE(8, a, b, c, d, e, f, g, h)
  HEADRACE_TIE(9, a, b, c, d, e, f, g, h, i)
  HEADRACE_TIE(10, a, b, c, d, e, f, g, h, i, j)
  HEADRACE_TIE(11, a, b, c, d, e, f, g, h, i, j, k)
  HEADRACE_TIE(12, a, b, c, d, e, f, g, h, i, j, k, l)
#undef HEADRACE_TIE
}

template <typename... Fields>
std::tuple<std::remove_cvref_t<Fields>...> Untie(std::tuple<Fields...>);

// std::tuple of T's field types.
template <typename T>
using FieldsOf = decltype(Untie(Tie(std::declval<const T&>())));

}  // namespace headrace::internal
