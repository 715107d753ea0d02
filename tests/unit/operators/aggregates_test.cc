#include "headrace/aggregates.h"

#include <span>

#include "gtest/gtest.h"

namespace headrace::aggregates {
namespace {

using std::vector;

// The result must be the same wherever the items are cut into two parts that are then combined.
template <typename T>
void ExpectResult(const auto& aggregate, const vector<T>& items, const auto& expected) {
  const auto fold = [&](std::span<const T> part) {
    auto total = aggregate.create(std::type_identity<T>());
    for (const T& item : part) aggregate.accumulate(total, item);
    return internal::Decode<decltype(total)>(internal::Encode(total));
  };
  for (size_t cut = 0; cut <= items.size(); ++cut) {
    auto total = fold(std::span(items).first(cut));
    aggregate.combine(total, fold(std::span(items).subspan(cut)));
    if constexpr (std::is_floating_point_v<std::remove_cvref_t<decltype(expected)>>) {
      EXPECT_NEAR(aggregate.finish(total), expected, 1e-6) << cut;
    } else {
      EXPECT_EQ(aggregate.finish(total), expected) << cut;
    }
  }
}

const vector<int> kNumbers = {3, -7, 9, 1, 4};

int Square(int number) { return number * number; }

TEST(Aggregates, Arithmetic) {
  ExpectResult(Count(), kNumbers, 5);
  ExpectResult(Sum(), kNumbers, 10);
  ExpectResult(Sum(Square), kNumbers, 156);
  ExpectResult(Average(), kNumbers, 2.0);
  ExpectResult(Variance(), kNumbers, 27.2);
}

TEST(Aggregates, SumIsWiderThanItsItems) {
  ExpectResult(Sum(), vector{2'000'000'000, 2'000'000'000}, 4'000'000'000);
}

TEST(Aggregates, VarianceIsAccurateFarFromZero) {
  ExpectResult(Variance(), vector{1e9 + 4, 1e9 + 7, 1e9 + 13, 1e9 + 16}, 22.5);
}

TEST(Aggregates, Choices) {
  ExpectResult(Min(), kNumbers, -7);
  ExpectResult(Max(), kNumbers, 9);
  ExpectResult(Last(), kNumbers, 4);
  ExpectResult(MinBy(Square), kNumbers, 1);
  ExpectResult(MaxBy(std::negate()), kNumbers, -7);
}

TEST(Aggregates, Collections) {
  ExpectResult(ToVector(), kNumbers, kNumbers);
  ExpectResult(TopN(2, Square), kNumbers, vector{9, -7});
  ExpectResult(TopN(9), kNumbers, vector{9, 4, 3, 1, -7});
  ExpectResult(TopN(0), kNumbers, vector<int>());
}

TEST(Aggregates, SeveralAtOnceAndOnesOwn) {
  const auto multiply = [](int& product, int factor) { product *= factor; };
  ExpectResult(AllOf(Count(), Of(1, multiply, multiply, Square)), vector{2, 3},
               std::tuple<int64_t, int>(2, 36));
}

}  // namespace
}  // namespace headrace::aggregates
