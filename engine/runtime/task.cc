#include "runtime/task.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace headrace::internal {

Timestamp Task::Step() {
  bool worked = Feed();
  const Timestamp now = services_.options.clock();
  // Later stages first: what they emit makes room for the earlier ones.
  for (Stage* stage : std::views::reverse(stages_)) worked |= stage->Tend(now);
  if (worked) return Scheduler::kAgain;
  Timestamp next = Scheduler::kWhenWoken;
  for (const Stage* stage : stages_) next = std::min(next, stage->wake_time());
  return next;
}

bool Task::BarrierIsDue() {
  const uint64_t current = services_.cuts.barrier();
  return std::exchange(barrier_, current) != current;
}

void Task::SetBusy(bool busy) {
  if (std::exchange(busy_, busy) != busy) services_.cuts.CountBusyReader(busy);
}

bool SourceTask::Feed() {
  if (BarrierIsDue()) input().Send(Signal{Signal::Kind::kBarrier});
  if (ended_) return false;
  ended_ = services().drain;
  if (!ended_) {
    if (!MayRead()) return false;
    const bool was_dry = dry_;
    const Stage::Reading reading =
        root().Read(services().options.batch_items.value_or(std::min(
                        sizer_.items(services().topology.plan()), services().batch_limit())),
                    [this] { SetDry(false); });
    SetBusy(reading.state == ReadState::kMore || reading.state == ReadState::kPending);
    if (reading.size.items > 0) sizer_.Record(reading.size, was_dry);
    if (reading.size.items == 0 && reading.state != ReadState::kMore &&
        reading.state != ReadState::kEnd) {
      SetDry(reading.state == ReadState::kWaiting);
      return false;
    }
    ended_ = reading.state == ReadState::kEnd;
  }
  if (ended_) {
    SetBusy(false);
    input().Send(Signal{Signal::Kind::kEnd});
  }
  return true;
}

bool SourceTask::MayRead() const {
  const Services& job = services();
  if (!job.started || job.replays_first || job.hold ||
      (starts_after_ && !job.reached[*starts_after_]))
    return false;
  // A dry source reads even without room. Otherwise, once items came, it would go on looking idle
  // for as long as it was held back, and they would be late.
  return dry_ || (!job.congested && !job.overfull() && root().HasRoom());
}

void SourceTask::SetDry(bool dry) {
  if (std::exchange(dry_, dry) != dry && services().topology.plan().watches_idleness) {
    input().Send(Signal{dry ? Signal::Kind::kIdle : Signal::Kind::kActive});
  }
}

}  // namespace headrace::internal
