// Prices each order from a map that may change while the job runs.
//
//   headrace map put prices tea 2.5
//   headrace submit build/examples/enrichment
//   echo tea | headrace publish orders
//   headrace subscribe priced --from-start

#include <optional>
#include <stdexcept>
#include <string>

#include "headrace/headrace.h"

int main(int argc, char** argv) {
  using namespace headrace;
  const auto add_price = [](const std::string& product, const std::optional<double>& price) {
    if (!price) throw std::runtime_error("the product has no price");
    return std::pair(product, *price);
  };
  Pipeline pipeline("Enrichment");
  pipeline.ReadFrom(sources::Topic<std::string>("orders", StartFrom::kOldest))
      .MapUsingMap<double>("prices", std::identity(), add_price)
      .DeadLettersTo(sinks::Topic("unpriced"))
      .WriteTo(sinks::Topic("priced"));
  return RunJob(std::move(pipeline), argc, argv);
}
