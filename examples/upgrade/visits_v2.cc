// A new version with a stage more and another output. It keeps the counts and its place in the
// topic, because those two stages keep their names and the types of their state.
//
//   headrace save-snapshot -C Visits before-v2
//   headrace submit -s before-v2 build/examples/visits_v2

#include <string>

#include "headrace/headrace.h"

int main(int argc, char** argv) {
  using namespace headrace;
  Pipeline pipeline("Visits");
  pipeline.ReadFrom(sources::Topic<std::string>("visitors", StartFrom::kOldest))
      .Filter([](const std::string& name) { return !name.ends_with("bot"); })
      .GroupBy(std::identity())
      .MapStateful(int64_t{0},
                   [](int64_t& visits, const std::string& name, const std::string& /*item*/) {
                     return "Hello " + name + ", this is visit " + std::to_string(++visits);
                   })
      .SetName("count")
      .WriteTo(sinks::Topic("greetings"));
  return RunJob(std::move(pipeline), argc, argv);
}
