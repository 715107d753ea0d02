#include "member/backlog/split_gauge.h"

#include <gtest/gtest.h>

namespace headrace::internal {
namespace {

Timestamp AtSecond(int second) { return Timestamp(std::chrono::seconds(1'000'000 + second)); }

// Of a minute in which `before` items wait already, and others come and go at those rates.
v1::Backlog AfterAMinute(uint64_t before, uint64_t coming, uint64_t going, bool runs = true) {
  SplitGauge gauge;
  for (int second = 0; second <= 60; ++second) {
    gauge.Note(Stretch{going * second, before + (coming * second) - (going * second)},
               AtSecond(second));
    if (gauge.WantsLook(AtSecond(second), {}))
      gauge.Note(Glimpse{AtSecond(-100)}, AtSecond(second));
  }
  v1::Backlog backlog;
  gauge.Fill(backlog, AtSecond(60), runs);
  return backlog;
}

TEST(SplitGauge, CatchesUpAtTheRateAtWhichTheBacklogShrinks) {
  const v1::Backlog backlog = AfterAMinute(100'000, 100, 300);
  EXPECT_EQ(backlog.items(), 88'000);
  EXPECT_DOUBLE_EQ(backlog.catch_up_seconds(), 440);
  EXPECT_DOUBLE_EQ(backlog.oldest_seconds(), 160);
}

TEST(SplitGauge, AJobThatFallsBehindNeverCatchesUp) {
  const v1::Backlog backlog = AfterAMinute(0, 100, 50);
  EXPECT_FALSE(backlog.has_catch_up_seconds());
  EXPECT_NEAR(backlog.oldest_seconds(), 30, 1);
}

TEST(SplitGauge, WhatIsInFlightIsNoFallingBehind) {
  const v1::Backlog backlog = AfterAMinute(50, 100, 100);
  EXPECT_DOUBLE_EQ(backlog.catch_up_seconds(), 0.5);
  EXPECT_FALSE(AfterAMinute(50, 100, 100, /*runs=*/false).has_catch_up_seconds());
}

TEST(SplitGauge, ABurstIsCaughtUpAtTheRateSinceItCame) {
  SplitGauge gauge;
  for (int second = 0; second < 10; ++second) gauge.Note(Stretch{0, 0}, AtSecond(second));
  for (int second = 0; second <= 4; ++second) {
    const auto done = static_cast<uint64_t>(100) * second;
    gauge.Note(Stretch{done, 3000 - done}, AtSecond(10 + second));
  }
  v1::Backlog backlog;
  gauge.Fill(backlog, AtSecond(14), true);
  EXPECT_DOUBLE_EQ(backlog.catch_up_seconds(), 26);
}

TEST(SplitGauge, RemembersAgesOverDays) {
  SplitGauge gauge;
  constexpr int kSeconds = 200'000;
  for (int second = 0; second <= kSeconds; ++second)
    gauge.Note(Stretch{0, static_cast<uint64_t>(second)}, AtSecond(second));
  gauge.Note(Stretch{kSeconds / 2, kSeconds / 2}, AtSecond(kSeconds));
  v1::Backlog backlog;
  gauge.Fill(backlog, AtSecond(kSeconds), true);
  EXPECT_NEAR(backlog.oldest_seconds(), kSeconds / 2.0, kSeconds / 50.0);
}

TEST(SplitGauge, ATotalIsNoNoughtWhileASplitCannotBeMeasured) {
  google::protobuf::RepeatedPtrField<v1::Backlog> backlogs;
  backlogs.Add()->set_items(0);
  EXPECT_TRUE(TotalOf(backlogs).has_items());
  backlogs.Add()->set_error("Kafka is away");
  EXPECT_FALSE(TotalOf(backlogs).has_items());
}

}  // namespace
}  // namespace headrace::internal
