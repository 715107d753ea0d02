// Map-reduce: a drone for each column works a field of sunflowers. It needs no member.
//
//   build/examples/sunflowers [SIDE]

#include <functional>
#include <iostream>
#include <map>
#include <numeric>
#include <vector>

#include "absl/strings/numbers.h"
#include "field.h"
#include "headrace/map_reduce.h"

namespace {

using Columns = std::vector<size_t>;
using PlotsByPetals = std::map<int, std::vector<Plot>, std::greater<>>;

PlotsByPetals Merge(PlotsByPetals all, const PlotsByPetals& more) {
  for (const auto& [petals, plots] : more) {
    all[petals].insert(all[petals].end(), plots.begin(), plots.end());
  }
  return all;
}

absl::Status Farm(Field& field, size_t side) {
  const headrace::MapReduceOptions drones{.workers = side};
  Columns columns(side);
  std::iota(columns.begin(), columns.end(), 0);

  const auto till = [&](const Columns& own) {
    for (const size_t column : own) {
      for (size_t row = 0; row < side; ++row) field.Till({column, row});
    }
  };
  const auto plant = [&](const Columns& own) {
    PlotsByPetals measured;
    for (const size_t column : own) {
      for (Plot plot{column, 0}; plot.row < side; ++plot.row) {
        measured[field.PlantAndMeasure(plot)].push_back(plot);
      }
    }
    return measured;
  };
  const auto harvest = [&](const std::vector<Plot>& own) {
    for (const Plot plot : own) field.Harvest(plot);
  };

  absl::Status status = headrace::MapReduce(columns, till, drones);
  if (!status.ok()) return status;
  const absl::StatusOr<PlotsByPetals> measured = headrace::MapReduce(columns, plant, Merge, drones);
  if (!measured.ok()) return measured.status();
  for (const auto& [petals, plots] : *measured) {
    status.Update(headrace::MapReduce(plots, harvest, drones));
    std::cout << plots.size() << " flowers with " << petals << " petals\n";
  }
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  size_t side = 32;
  if (argc > 2 || (argc == 2 && (!absl::SimpleAtoi(argv[1], &side) || side < 1 || side > 256))) {
    std::cerr << "usage: sunflowers [SIDE, from 1 to 256]\n";
    return 2;
  }
  Field field(side);
  if (const absl::Status status = Farm(field, side); !status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }
  std::cout << "Score: " << field.score() << " of " << 5 * side * side << '\n';
}
