// What the parts of one execution share.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "operators/host.h"
#include "platform/machine.h"
#include "protocol/job_environment.h"
#include "runtime/cut.h"
#include "runtime/job_store.h"
#include "runtime/letter_orders.h"
#include "runtime/metrics.h"
#include "runtime/scheduler.h"
#include "runtime/state_memory.h"
#include "runtime/topology.h"

namespace headrace::internal {

struct ExecutionOptions {
  std::string job_id;
  std::string job_name;
  size_t slots = 8;
  std::optional<size_t> own_slot;  // In a cluster, each slot has an execution of its own.
  // Whether this process runs that slot too, and so has the same Python workers for it.
  std::function<bool(size_t slot)> runs_here;
  Splits splits;
  size_t threads = 0;
  Duration commit_interval = kDefaultCommitInterval;
  bool at_least_once = false;
  bool from_snapshot = false;
  std::vector<std::string> drop_state;
  size_t state_memory = SIZE_MAX;
  bool trial = false;                  // It only restores, and stores nothing.
  bool replays = false;                // A trial then fails if it can replay none of the letters.
  size_t max_record_bytes = SIZE_MAX;  // Of the store.
  Clock clock = SystemTime;
  // Fixes the size of the sources' batches, which otherwise follows from their pace.
  std::optional<size_t> batch_items;
  Scheduler::Choose choose;
  // The workers of a Python stage. They outlive the execution.
  std::function<WorkerPool&(NodeId)> pool_of;
};

struct Services {
  // Too much waits for a commit.
  bool overfull() const { return cuts.overfull() || memory.full(); }
  // The most items that a source should read at once, for the sake of memory.
  size_t batch_limit() const {
    size_t most = SIZE_MAX;
    for (const size_t limit : batch_limits) most = limit > 0 ? std::min(most, limit) : most;
    return std::min(std::max(most, topology.plan().least_batch), memory.batch_items());
  }

  const ExecutionOptions options;
  const Topology topology;
  JobStore& store;
  JobMetrics& metrics;
  // Shared with wakers, which may outlive everything else.
  const std::shared_ptr<Scheduler> scheduler =
      std::make_shared<Scheduler>(options.clock, options.choose);
  CutCollector cuts;
  const bool has_dead_letters = std::ranges::any_of(topology.plan().nodes, [](const Node& node) {
    return std::ranges::count(node.inputs, Port::kDeadLetters, &Edge::port) > 0;
  });
  LetterOrders letter_orders;
  StateMemory memory{options.state_memory};
  // For each stage: see Context::continued. Set by the restore.
  std::vector<bool> continued = std::vector<bool>(topology.plan().nodes.size());

  // What sources obey.
  std::vector<std::atomic<size_t>> batch_limits =  // For each stage. Zero is none.
      std::vector<std::atomic<size_t>>(topology.plan().nodes.size());
  std::atomic<bool> started = false;
  std::atomic<bool> replays_first = true;  // Until the orders that it started with are carried out.
  std::atomic<bool> drain = false;
  std::atomic<bool> hold = false;
  std::atomic<bool> last_commit = false;
  std::atomic<bool> congested = false;
  std::vector<std::atomic<bool>> reached =
      std::vector<std::atomic<bool>>(topology.milestones().size());
};

}  // namespace headrace::internal
