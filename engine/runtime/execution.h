// One run of a plan, from its last commit until it completes, fails or is stopped.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <vector>

#include "runtime/services.h"

namespace headrace::internal {

class TaskGraph;

class Execution {
 public:
  // The plan is sealed. It, the store and the metrics outlive the execution.
  Execution(const Plan& plan, JobStore& store, JobMetrics& metrics, ExecutionOptions options);
  ~Execution();

  // Restores and opens the stages, and commits where the sources start. Nothing is read yet.
  absl::Status Start();
  // Only the first step of that.
  absl::Status Restore();
  // Reads and commits until the job completes or Stop is called.
  absl::Status Run();
  // One commit of all that has been read. With no threads, it runs the tasks until the cut is made.
  absl::Status CommitOnce();
  // With no threads: runs the tasks for that many steps, or until they all wait.
  void RunSteps(size_t steps = SIZE_MAX) { services_.scheduler->RunSteps(steps); }

  // Every stage has ended, and that is committed.
  bool completed() const { return services_.reached[0]; }

  // Any thread may call these, at any time.
  void Stop();   // After one more commit.
  void Abort();  // Without it.
  void Drain();
  void Hold(bool hold);
  void Order(std::vector<LetterOrder> orders);
  void LimitState(size_t bytes) { services_.memory.SetLimit(bytes); }

 private:
  Timestamp Step(TaskId task);
  void ShowFigures(SlotFigures figures);
  void WakeEntryTasks();
  void WakeAllTasks();
  std::vector<size_t> MilestonesIn(const Cut& cut) const;
  void AddShuffleWrites(Cut& cut, const std::vector<size_t>& milestones);

  Services services_;
  std::unique_ptr<TaskGraph> graph_;
  std::vector<bool> announced_;  // The milestones that other slots have been told of.
  std::atomic<bool> stopping_ = false;
  std::chrono::nanoseconds store_time_{};  // How long the last commit took once its cut was made.
  std::string manifest_;                   // For the first commit.
  bool published_ = false;  // By the last commit, so that the next has something to strike off.
};

}  // namespace headrace::internal
