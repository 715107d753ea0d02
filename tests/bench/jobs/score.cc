// Scores rows of 20 features in Python, and publishes the sum of the labels.

#include <array>

#include "headrace/headrace.h"
#include "shared/arguments.h"
#include "shared/random_points.h"

int main(int argc, char** argv) {
  using namespace headrace;
  uint64_t count = 0;
  uint64_t workers = 0;
  std::string base_dir;
  jobs::Arguments arguments("score", "Calls score.predict with a column for each feature.");
  arguments.Option("--count N", count, "");
  arguments.Option("--workers N", workers, "");
  arguments.Required("--base-dir DIR", base_dir, "");
  arguments.Parse(argc, argv);

  const auto row = [](uint64_t n) {
    std::array<double, 20> features{};
    for (size_t j = 0; j < features.size(); ++j) {
      features[j] = jobs::RandomPoint(1, (features.size() * n) + j).first;
    }
    return features;
  };
  Pipeline pipeline("Score");
  pipeline.ReadFrom(sources::Generator(row, {.count = count}))
      .MapColumnsUsingPython<int64_t>(
          {.base_dir = base_dir, .module = "score", .function = "predict"})
      .SetLocalParallelism(workers)
      .Aggregate(aggregates::Sum())
      .WriteTo(sinks::Topic("result"));
  return RunJob(std::move(pipeline), argc, argv);
}
