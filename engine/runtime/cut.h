// Gathers a consistent cut of one execution. A barrier enters at every source, and each stage hands
// in its changes and outputs as the barrier passes it. Only one barrier is under way at a time.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "plan/plan.h"
#include "runtime/job_store.h"
#include "runtime/slot_figures.h"

namespace headrace::internal {

struct Cut {
  Commit commit;
  size_t held_bytes = 0;  // What stages counted with Buffer.
  std::vector<std::function<void()>> after_commit;
  SlotFigures figures;
  std::set<NodeId> unfinished;  // Stages with an instance here that had not ended.
  // In a cluster: messages for other slots, and the milestones that all of them have reported.
  std::map<size_t, std::vector<EncodedBatch>> shuffled;
  std::set<size_t> reached_elsewhere;
};

// Thread-safe.
class CutCollector {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;

  // ---- For tasks ----

  uint64_t barrier() const { return barrier_; }

  // Each party to the cut adds to it once.
  void Add(const std::function<void(Cut&)>& add) {
    const std::lock_guard lock(mutex_);
    add(cut_);
    if (--missing_ == 0) changed_.notify_all();
  }

  // Each task says, before its stages add to the cut, which LetterOrder it has carried out.
  void NoteOrder(uint64_t number) {
    const std::lock_guard lock(mutex_);
    cut_.figures.last_order = std::min(cut_.figures.last_order, number);
  }

  // Counts output that waits in memory for a commit.
  void Buffer(size_t bytes) {
    const size_t before = buffered_.fetch_add(bytes);
    if (before < kEarlyCommitBytes && before + bytes >= kEarlyCommitBytes) Hurry();
    NotifyIfDry();
  }
  // Counts the sources that have a backlog.
  void CountBusyReader(bool busy) {
    busy_readers_ += busy ? 1 : -1;
    NotifyIfDry();
  }
  bool overfull() const { return buffered_ >= kOverfullBytes; }

  // Asks for the next cut to begin without delay.
  void Hurry() {
    const std::lock_guard lock(mutex_);
    hurry_ = true;
    changed_.notify_all();
  }

  // No cut completes after this. The first failure is kept.
  void Fail(const absl::Status& status) {
    const std::lock_guard lock(mutex_);
    failure_.Update(status);
    failed_ = true;
    changed_.notify_all();
  }
  bool failed() const { return failed_; }

  // ---- For the thread that commits ----

  // Returns at `due`, or from `dry_from` on as soon as output waits and no source has a backlog.
  void AwaitTurn(TimePoint dry_from, TimePoint due) {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, std::min(dry_from, due), [this] { return hurry_ || failed_; });
    awaits_dry_ = true;
    changed_.wait_until(lock, due, [this] { return hurry_ || failed_ || OutputWaitsInVain(); });
    awaits_dry_ = false;
  }

  void Begin(size_t parties) {
    const std::lock_guard lock(mutex_);
    hurry_ = false;
    missing_ = parties;
    ++barrier_;
  }

  bool complete() const { return missing_ == 0 || failed_; }

  absl::StatusOr<Cut> Await() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return complete(); });
    RETURN_IF_ERROR(failure_);
    return std::exchange(cut_, {});
  }

  // Returns whether it was overfull.
  bool Release(size_t bytes) {
    const size_t before = buffered_.fetch_sub(bytes);
    if (before - bytes >= kEarlyCommitBytes) Hurry();
    return before >= kOverfullBytes;
  }

 private:
  static constexpr size_t kEarlyCommitBytes = size_t{8} << 20;
  static constexpr size_t kOverfullBytes = 4 * kEarlyCommitBytes;

  bool OutputWaitsInVain() const { return buffered_ > 0 && busy_readers_ == 0; }

  void NotifyIfDry() {
    if (!awaits_dry_ || !OutputWaitsInVain()) return;
    {
      const std::lock_guard lock(mutex_);
    }  // The waiter is now either asleep or yet to look.
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  Cut cut_;
  absl::Status failure_;
  bool hurry_ = false;
  std::atomic<uint64_t> barrier_ = 0;
  std::atomic<size_t> missing_ = 0;
  std::atomic<size_t> buffered_ = 0;
  std::atomic<int> busy_readers_ = 0;
  std::atomic<bool> awaits_dry_ = false;
  std::atomic<bool> failed_ = false;
};

}  // namespace headrace::internal
