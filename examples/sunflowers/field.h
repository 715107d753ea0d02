// A square field of sunflowers, which checks the order of the work on it and keeps the score.
#pragma once

#include <cstddef>
#include <mutex>
#include <random>
#include <set>
#include <stdexcept>
#include <vector>

struct Plot {
  size_t column = 0;
  size_t row = 0;
};

// Thread-safe. Work that comes out of order throws.
class Field {
 public:
  explicit Field(size_t side) : side_(side), cells_(side * side) {
    std::mt19937 random(side);
    for (Cell& cell : cells_) cell.petals = std::uniform_int_distribution(7, 15)(random);
  }

  void Till(Plot plot) {
    const std::lock_guard lock(mutex_);
    Advance(plot, Step::kGrass, Step::kSoil);
  }

  // Returns the flower's petals.
  int PlantAndMeasure(Plot plot) {
    const std::lock_guard lock(mutex_);
    return *standing_.insert(Advance(plot, Step::kSoil, Step::kFlower).petals);
  }

  // A flower pays five times if none on the field has more petals.
  void Harvest(Plot plot) {
    const std::lock_guard lock(mutex_);
    const int petals = Advance(plot, Step::kFlower, Step::kHarvested).petals;
    score_ += petals == *standing_.rbegin() ? 5 : 1;
    standing_.erase(standing_.find(petals));
  }

  size_t score() const { return score_; }

 private:
  enum class Step : char { kGrass, kSoil, kFlower, kHarvested };
  struct Cell {
    Step step = Step::kGrass;
    int petals = 0;
  };

  Cell& Advance(Plot plot, Step from, Step to) {
    Cell& cell = cells_.at((plot.column * side_) + plot.row);
    if (cell.step != from) throw std::logic_error("a plot is tilled, planted and harvested, once");
    cell.step = to;
    return cell;
  }

  size_t side_;
  std::mutex mutex_;
  std::vector<Cell> cells_;
  std::multiset<int> standing_;
  size_t score_ = 0;
};
