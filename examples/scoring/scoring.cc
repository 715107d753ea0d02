// Labels each line of measurements with a scikit-learn model. Lines that the model cannot take go
// to a topic of their own, and the rest flow on.
//
//   headrace submit build/examples/scoring
//   echo 5.1,3.5,1.4,0.2 | headrace publish measurements
//   headrace subscribe labels --from-start

#include <string>

#include "headrace/headrace.h"

int main(int argc, char** argv) {
  using namespace headrace;
  Pipeline pipeline("Scoring");
  pipeline.ReadFrom(sources::Topic<std::string>("measurements", StartFrom::kOldest))
      .MapUsingPython({.base_dir = "model", .module = "score"})
      .DeadLettersTo(sinks::Topic("unscored"))
      .WriteTo(sinks::Topic("labels"));
  return RunJob(std::move(pipeline), argc, argv);
}
