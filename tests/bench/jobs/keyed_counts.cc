// Fills keyed state, and then counts the keys that come in the topic "touch". Publishes the keys
// that have been counted before to "touched", and the last one of the filling to "filled".

#include "headrace/headrace.h"
#include "shared/arguments.h"

int main(int argc, char** argv) {
  using namespace headrace;
  using Counted = std::pair<uint64_t, int64_t>;
  uint64_t keys = 0;
  jobs::Arguments arguments("keyed_counts", "Keeps a count for each of the keys from 0.");
  arguments.Option("--keys N", keys, "", 1);
  arguments.Parse(argc, argv);

  Pipeline pipeline("KeyedCounts");
  const Stream<Counted> counts =
      pipeline.ReadFrom(sources::Generator(std::identity(), {.count = keys}))
          .Merge(pipeline.ReadFrom(sources::Topic<uint64_t>("touch", StartFrom::kOldest)))
          .GroupBy(std::identity())
          .RollingAggregate(aggregates::Count());
  counts.Filter([=](const Counted& one) { return one == Counted(keys - 1, 1); })
      .WriteTo(sinks::Topic("filled"));
  counts.Filter([](const Counted& one) { return one.second > 1; }).WriteTo(sinks::Topic("touched"));
  return RunJob(std::move(pipeline), argc, argv);
}
