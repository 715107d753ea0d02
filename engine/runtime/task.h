// A task is a tree of fused stages and whatever feeds its root.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/batch_sizer.h"
#include "runtime/inbox.h"
#include "runtime/replayer.h"
#include "runtime/services.h"
#include "runtime/stage.h"

namespace headrace::internal {

class Task {
 public:
  explicit Task(Services& services) : services_(services) {}
  virtual ~Task() = default;

  // The root comes first.
  void AddStage(Stage& stage) { stages_.push_back(&stage); }

  // Returns what Scheduler::Step does. Throws StatusError.
  Timestamp Step();

 protected:
  // Takes in one batch or signal. Returns false if there is none, or no room for it.
  virtual bool Feed() = 0;

  Services& services() const { return services_; }
  Stage& root() const { return *stages_.front(); }
  // Signals go to the root through this.
  Channel& input() { return replayer_; }
  // True once for each barrier.
  bool BarrierIsDue();
  // For a task that reads: whether more input waits for it. It starts out idle.
  void SetBusy(bool busy);

 private:
  Services& services_;
  std::vector<Stage*> stages_;
  Replayer replayer_{services_, stages_};
  uint64_t barrier_ = 0;
  bool busy_ = false;
};

class InboxTask final : public Task {
 public:
  InboxTask(Services& services, TaskId id) : Task(services), inbox_(*services.scheduler, id) {}
  Inbox& inbox() { return inbox_; }

 private:
  bool Feed() override { return inbox_.Deliver(input()); }

  Inbox inbox_;
};

class SourceTask final : public Task {
 public:
  SourceTask(Services& services, NodeId source)
      : Task(services), starts_after_(services.topology.StartsAfter(source)) {}

 private:
  bool Feed() override;
  bool MayRead() const;
  void SetDry(bool dry);

  std::optional<size_t> starts_after_;
  BatchSizer sizer_;
  bool dry_ = false;  // The last read found nothing.
  bool ended_ = false;
};

}  // namespace headrace::internal
