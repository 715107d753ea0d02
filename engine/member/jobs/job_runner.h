// Keeps one process of a job running on this member, until the job ends or is told to stop.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "member/jobs/attempt.h"
#include "member/jobs/crash_policy.h"
#include "member/jobs/job_folder.h"
#include "member/jobs/output_pump.h"
#include "platform/child_process.h"

namespace headrace::internal {

// Thread-safe.
class JobRunner {
 public:
  JobRunner(Resources& resources, const JobRecord& job);
  ~JobRunner() { Stop(); }

  uint64_t generation() const { return job_.intent.generation(); }
  // Passes on the intent and the member's present slots.
  void Obey(const v1::Intent& intent);
  // The process commits and exits.
  void Stop();
  bool done() const { return done_; }

  std::shared_ptr<Attempt> attempt();
  v1::JobStats stats();

 private:
  struct Ending {
    std::optional<v1::Job::Status> status;  // None for a crash or a stop.
    std::string cause;
    CrashPolicy::Crash crash;
    bool out_of_resources = false;
  };

  void Run();
  bool AwaitSlots();
  void LeaveSlots();
  void NoteCrash(const std::string& cause, Duration pause);
  Ending RunAttempt();
  absl::StatusOr<Exit> RunProcess(Attempt& attempt, Descriptor pipe, OutputPump& output);
  bool IsFirstStart() const;
  void End(v1::Job::Status status, const std::string& error);
  void ShareStats();
  void PassOnOrders();
  // Returns false if the runner was stopped.
  bool Pause(Duration time);

  Resources& resources_;
  const JobRecord job_;
  const std::filesystem::path folder_;
  KeeperWatch keepers_{folder_};
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> done_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  v1::Intent intent_;
  google::protobuf::RepeatedPtrField<v1::SlotStats> slot_stats_;  // Before the present attempt.
  std::unique_ptr<Assignment> assignment_;
  std::shared_ptr<Attempt> attempt_;
  uint64_t restarts_ = 0;
  std::string last_crash_;
  std::jthread thread_;
};

}  // namespace headrace::internal
