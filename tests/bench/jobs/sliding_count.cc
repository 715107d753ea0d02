// Counts per key in a sliding window. Publishes the number of results and the sum of their counts.

#include "headrace/headrace.h"
#include "shared/arguments.h"
#include "shared/random_points.h"

int main(int argc, char** argv) {
  using namespace headrace;
  struct Bid {
    int64_t auction = 0;
    Timestamp time;
  };
  using Count = KeyedWindowResult<int64_t, int64_t>;
  uint64_t count = 0;
  uint64_t keys = 10'000;
  uint64_t size_ms = 10'000;
  uint64_t slide_ms = 2'000;
  jobs::Arguments arguments("sliding_count", "A thousand bids in each millisecond.");
  arguments.Option("--count N", count, "");
  arguments.Option("--keys N", keys, "", 1);
  arguments.Option("--size-ms N", size_ms, "");
  arguments.Option("--slide-ms N", slide_ms, "");
  arguments.Parse(argc, argv);

  const auto bid = [=](uint64_t n) {
    return Bid{static_cast<int64_t>(jobs::RandomBits(1, n) % keys), Timestamp(Duration(n / 1000))};
  };
  Pipeline pipeline("SlidingCount");
  pipeline.ReadFrom(sources::Generator(bid, {.count = count}))
      .WithTimestamps([](const Bid& one) { return one.time; })
      .GroupBy([](const Bid& one) { return one.auction; })
      .Window(Sliding(Duration(size_ms), Duration(slide_ms)))
      .Aggregate(aggregates::Count())
      .Aggregate(aggregates::AllOf(aggregates::Count(), aggregates::Sum(&Count::value)))
      .WriteTo(sinks::Topic("result"));
  return RunJob(std::move(pipeline), argc, argv);
}
