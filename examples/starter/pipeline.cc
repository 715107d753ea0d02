#include "pipeline.h"

#include <string>

headrace::Pipeline BuildPipeline() {
  using namespace headrace;
  Pipeline pipeline("starter");
  pipeline.ReadFrom(sources::Topic<std::string>("in", StartFrom::kOldest))
      .MapUsingPython({.base_dir = "python", .module = "handler"})
      .DeadLettersTo(sinks::Topic("failed"))
      .WriteTo(sinks::Topic("out"));
  return pipeline;
}
