#include "pipeline.h"

#include <iostream>
#include <string>
#include <vector>

#include "headrace/testing.h"

int main() {
  headrace::TestJob job(BuildPipeline());
  job.Publish<std::string>("in", {"hello", "", "world"});
  job.Run();
  if (job.Topic<std::string>("out") == std::vector<std::string>{"HELLO", "WORLD"} &&
      job.Topic<std::string>("failed").size() == 1) {
    return 0;
  }
  std::cerr << "expected HELLO and WORLD, and one dead letter\n";
  return 1;
}
