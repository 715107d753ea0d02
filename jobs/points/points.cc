#include "headrace/headrace.h"
#include "shared/arguments.h"
#include "shared/random_points.h"

int main(int argc, char** argv) {
  using namespace headrace;
  double rate = 100'000;
  uint64_t count = 0;
  uint64_t seed = 1;
  uint64_t keep = 10'000;
  jobs::Arguments arguments("points", "Writes random points to the map 'points', x as key.");
  arguments.Option("--rate N", rate, "Points a second; 0, or --count alone, is unlimited", 0, 1e12);
  arguments.Option("--count N", count, "End after this many");
  arguments.Option("--seed N", seed, "The same seed gives the same points");
  arguments.Option("--keep N", keep, "The map evicts all but the newest N", 1);
  arguments.Parse(argc, argv);
  sources::GeneratorOptions pace{.rate = rate};
  if (arguments.Given("--count")) pace = {count, arguments.Given("--rate") ? rate : 0};

  Pipeline pipeline("PointsJob");
  pipeline
      .ReadFrom(sources::Generator([=](uint64_t n) { return jobs::RandomPoint(seed, n); }, pace))
      .WriteTo(sinks::Map("points", {.max_entries = keep}));
  return RunJob(std::move(pipeline), argc, argv);
}
