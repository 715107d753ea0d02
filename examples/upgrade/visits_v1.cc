// Counts each visitor's visits. visits_v2.cc takes over from it.

#include <string>

#include "headrace/headrace.h"

int main(int argc, char** argv) {
  using namespace headrace;
  Pipeline pipeline("Visits");
  pipeline.ReadFrom(sources::Topic<std::string>("visitors", StartFrom::kOldest))
      .GroupBy(std::identity())
      .MapStateful(int64_t{0},
                   [](int64_t& visits, const std::string& name, const std::string& /*item*/) {
                     return name + " " + std::to_string(++visits);
                   })
      .SetName("count")
      .WriteTo(sinks::Topic("greetings"));
  return RunJob(std::move(pipeline), argc, argv);
}
