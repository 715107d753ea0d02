// The queues into one task: a bounded lane for each producer, read in turn.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/channel.h"
#include "runtime/scheduler.h"
#include "runtime/signal_merger.h"

namespace headrace::internal {

class Inbox {
 public:
  Inbox(Scheduler& scheduler, TaskId consumer);
  ~Inbox();

  // All lanes are added before anything is sent.
  Channel& AddLane(TaskId producer);

  // Moves one batch or signal on, if there is one that `consumer` can take. A lane that has
  // delivered a barrier waits until all have, and then the consumer gets one.
  bool Deliver(Channel& consumer);

 private:
  class Lane;

  void DeliverSignal(size_t lane, Signal signal, Channel& consumer);

  Scheduler& scheduler_;
  TaskId consumer_;
  std::mutex mutex_;  // Guards the lanes' queues.
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::optional<SignalMerger> merger_;
  size_t next_lane_ = 0;
  size_t lanes_at_barrier_ = 0;
};

}  // namespace headrace::internal
