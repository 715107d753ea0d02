// The stages that need no time.

#include <cmath>
#include <optional>
#include <stdexcept>

#include "every_way.h"

namespace headrace {
namespace {

using Numbers = Stream<int>;
using Pair = std::pair<int, int>;
using std::vector;

int Parity(int number) { return number % 2; }

TEST(Stateless, MapFilterAndFlatMapKeepTheOrder) {
  ExpectInOrder(
      vector{1, 2, 3, 4},
      [](Numbers in) {
        return in.Filter([](int n) { return n != 3; })
            .Map([](int n) { return 10 * n; })
            .FlatMap([](int n) { return vector<int>(n / 20, n); });
      },
      vector{20, 40, 40});
}

TEST(Stateless, OneStageFeedsSeveralThatMergeAgain) {
  ExpectInAnyOrder(
      vector{1, 2, 3}, [](Numbers in) { return in.Rebalance().Merge(in.Map(std::negate<int>())); },
      vector{1, 2, 3, -1, -2, -3});
}

int RefuseTwo(int number) {
  if (number == 2) throw std::invalid_argument("not two");
  return number;
}

TEST(Stateless, AnExceptionNamesItsCauseTheStageAndTheItem) {
  TestJob job(Through<int>([](Numbers in) { return in.Map(RefuseTwo).SetName("picky"); }));
  job.Publish<int>("in", {1, 2});
  EXPECT_THAT([&] { job.Run(); },
              ThrowsMessage<JobFailure>(::testing::StartsWith(
                  "not two\nJob 'Test' failed in stage 'picky' on the item \"2\"")));
}

TEST(Stateless, ADeadLetterLetsTheOthersFlowOn) {
  RunEveryWay(
      vector{1, 2, 3},
      [](Numbers in) { return in.Map(RefuseTwo).DeadLettersTo(sinks::Topic("dead")); },
      [](const TestJob& job) {
        EXPECT_THAT(job.Topic<int>("out"), ElementsAre(1, 3));
        EXPECT_THAT(job.Topic<std::string>("dead"),
                    ElementsAre(R"({"item":"2","error":"not two","stage":"map"})"));
      });
}

TEST(Stateful, GlobalStateSeesEveryItemInOrder) {
  ExpectInOrder(
      vector{1, 2, 3, 4},
      [](Numbers in) {
        return in.MapStateful(0, [](int& all, int n) { return all = 10 * all + n; });
      },
      vector{1, 12, 123, 1234});
}

TEST(Stateful, EachKeyHasItsOwnState) {
  ExpectInAnyOrder(
      vector{1, 2, 3, 4, 5},
      [](Numbers in) {
        return in.GroupBy(Parity).MapStateful(
            0, [](int& all, int /*key*/, int n) { return all = 10 * all + n; });
      },
      vector{1, 13, 135, 2, 24});
}

TEST(Stateful, StateSetAfterAClearIsKept) {
  const auto swap = [](KeyContext<int, int, int>& call, int n) {
    call.Emit(call.state());
    call.Clear();
    call.state() = n;
  };
  ExpectInOrder(
      vector{1, 3, 5},
      [&](Numbers in) { return in.GroupBy(Parity).Process<int>(0, swap, [](auto& /*call*/) {}); },
      vector{0, 1, 3});
}

TEST(Stateful, RefusesAKeyThatEqualsNothing) {
  TestJob job(Through<double>([](Stream<double> in) { return in.Distinct(); }));
  job.Publish<double>("in", {NAN});
  EXPECT_THAT([&] { job.Run(); }, ThrowsMessage<JobFailure>(HasSubstr("a key cannot be NaN")));
}

TEST(Stateful, RollingAggregateEmitsForEachItem) {
  ExpectInAnyOrder(
      vector{5, 2, 3, 4},
      [](Numbers in) { return in.GroupBy(Parity).RollingAggregate(aggregates::Max()); },
      vector<Pair>{{1, 5}, {1, 5}, {0, 2}, {0, 4}});
}

TEST(Stateful, AggregateEmitsAtTheEnd) {
  ExpectInAnyOrder(
      vector{5, 2, 3, 4},
      [](Numbers in) { return in.GroupBy(Parity).Aggregate(aggregates::Min()); },
      vector<Pair>{{1, 3}, {0, 2}});
}

TEST(Stateful, DistinctKeepsTheFirstOfEach) {
  ExpectInAnyOrder(
      vector{1, 2, 1, 3, 2}, [](Numbers in) { return in.Distinct(); }, vector{1, 2, 3});
}

TEST(Sort, OrdersABoundedStream) {
  ExpectInOrder(
      vector{3, 1, 4, 1, 5}, [](Numbers in) { return in.Sort(std::greater()); },
      vector{5, 4, 3, 1, 1});
}

TEST(Sort, RefusesAnUnboundedStream) {
  EXPECT_THAT([] { TestJob(Through<int>([](Numbers in) { return in.Sort(); })); },
              ThrowsMessage<JobFailure>(HasSubstr("Sort needs a bounded stream")));
}

TEST(Enrichment, SeesWhatTheMapHoldsNow) {
  TestJob job(Through<int>([](Numbers in) {
    return in.MapUsingMap<int>(
        "prices", Parity, [](int n, std::optional<int> price) { return n * price.value_or(-1); });
  }));
  job.Put("prices", 1, 10);
  job.Publish<int>("in", {1, 2});
  job.Run();
  job.Put("prices", 1, 100);
  job.Publish<int>("in", {3});
  job.Run();
  EXPECT_THAT(job.Topic<int>("out"), ElementsAre(10, -2, 300));
}

TEST(Enrichment, AValueOfTheWrongTypeCostsOnlyItsItems) {
  TestJob job(Through<int>([](Numbers in) {
    return in
        .MapUsingMap<int>("prices", Parity, [](int n, std::optional<int> /*price*/) { return n; })
        .DeadLettersTo(sinks::Topic("dead"));
  }));
  job.Put("prices", 1, std::string("dear"));
  job.Publish<int>("in", {2, 3, 4});
  job.Run();
  EXPECT_THAT(job.Topic<int>("out"), ElementsAre(2, 4));
  EXPECT_THAT(
      job.Topic<std::string>("dead"),
      ElementsAre(HasSubstr(R"("item":"3","error":"'dear' cannot be read as i32, for the key 1)")));
}

TEST(HashJoin, WaitsForTheWholeTableAcrossACrash) {
  Pipeline pipeline("Test");
  const auto table = pipeline.ReadFrom(sources::Limit(Input<Pair>("table"), 2));
  pipeline.ReadFrom(Input<int>())
      .GroupBy(Parity)
      .HashJoin(table.GroupBy(&Pair::first),
                [](int n, const std::optional<Pair>& row) { return row ? n * row->second : -n; })
      .WriteTo(Capture("out"));
  TestJob job(std::move(pipeline));
  job.Publish<int>("in", {1, 2, 3});
  job.Publish<Pair>("table", {{1, 10}});
  job.Run();
  EXPECT_THAT(job.Topic<int>("out"), IsEmpty());
  job.Crash();
  job.Publish<Pair>("table", {{1, 100}});
  job.Run();
  EXPECT_THAT(job.Topic<int>("out"), ::testing::UnorderedElementsAre(10, 100, -2, 30, 300));
}

TEST(Upgrade, RefusesStateThatDoesNotFitByItsStage) {
  const auto counting = [](auto zero, const std::string& name) {
    return Through<int>([=](Numbers in) {
      return in.MapStateful(zero, [](auto& count, int /*item*/) { return ++count; }).SetName(name);
    });
  };
  const auto upgrade_to = [&](Pipeline next) {
    TestJob job(counting(0, "count"));
    job.Publish<int>("in", {1});
    job.Run();
    job.Upgrade(std::move(next));
  };
  EXPECT_THAT([&] { upgrade_to(counting(0.0, "count")); },
              ThrowsMessage<JobFailure>(HasSubstr("stage 'count' does not fit: it holds")));
  EXPECT_THAT([&] { upgrade_to(counting(0, "tally")); },
              ThrowsMessage<JobFailure>(HasSubstr("stage 'count' does not fit: this job has no")));
}

}  // namespace
}  // namespace headrace
