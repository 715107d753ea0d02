// All that outlives a crash: the clock, the input, the store, and the targets of sinks.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "runtime/job_store.h"
#include "simulation/scenario.h"

namespace headrace::simulation {

struct World {
  using State = std::map<std::string, std::string>;
  struct Log {
    std::vector<internal::EncodedBatch> batches;
    std::function<void()> wake;
  };
  struct Slot {
    State state;
    uint64_t owner = 0;
  };
  struct Target {
    std::vector<Event> events;
    std::set<std::pair<std::string, int64_t>> published;  // Writers, and their loads' numbers.
    uint64_t owner = 0;
  };

  // Now and then, fails as a crash or an unreachable store does.
  absl::Status Hazard(const char* where);
  void Note(const std::string& happening) { story += happening + "\n"; }

  // Fences the slot's previous owner. On one machine, slot 0 stands for all.
  std::unique_ptr<internal::JobStore> Acquire(size_t slot);
  // Turns the state of a job that no longer runs into the snapshot, as a member would.
  void TakeSnapshot(const std::string& job, const std::vector<std::string>& stages);

  Dice dice;
  const Scenario scenario = Scenario::Draw(dice);
  const bool clustered = !dice.OneIn(3);
  const bool has_flaky_branch = dice.OneIn(3);
  size_t calm = 0;  // One hazard in so many strikes. Zero is none.
  std::string story;

  Timestamp now;
  size_t revealed = 0;  // Of the input.
  bool closed = false;
  std::map<size_t, Slot> slots;
  std::vector<std::pair<std::string, std::string>> snapshot;
  std::map<std::string, Log> logs;
  std::map<std::string, Target> targets;
  uint64_t owners = 0;
};

}  // namespace headrace::simulation
