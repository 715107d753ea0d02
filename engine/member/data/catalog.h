// The jobs in the registry: what was submitted, what users want of it, and how it ended.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "headrace/v1/registry.pb.h"
#include "storage/store.h"

namespace headrace::internal {

struct JobRecord {
  const v1::JobSpec& spec() const { return submission.spec(); }
  // STARTING stands for RUNNING too, since only the job's processes can tell them apart.
  v1::Job::Status status() const;
  bool should_run() const { return status() == v1::Job::STARTING; }
  bool finished() const { return !should_run() && status() != v1::Job::SUSPENDED; }

  std::string id;
  uint64_t revision = 0;
  v1::Submission submission;
  v1::Intent intent;
  v1::Outcome outcome;
  uint64_t last_change = 0;  // The revision of its intent or outcome, whichever came last.
  bool dropped = false;      // Its state is deleted.
};

// Thread-safe.
class Catalog {
 public:
  explicit Catalog(Store& store) : store_(store) {}

  // Oldest first.
  std::vector<JobRecord> Jobs();
  // By id, or by name: the unfinished job of that name, or else the newest.
  absl::StatusOr<JobRecord> Find(const std::string& name_or_id);

  absl::Status Add(const std::string& id, const v1::Submission& submission);
  absl::Status SetIntent(const std::string& id, const v1::Intent& intent);
  // A failure holds on this member even if the store cannot take it, as with a full disk.
  absl::Status SetOutcome(const std::string& id, const v1::Outcome& outcome);
  absl::Status SetDropped(const std::string& id);
  absl::Status Forget(const std::string& id);

  absl::Status SetStats(const std::string& id, const v1::JobStats& stats);
  v1::JobStats StatsOf(const std::string& id, const std::string& member);
  // Each member's last, newest first.
  std::vector<v1::JobStats> Stats(const std::string& id);

 private:
  JobRecord Read(const RegistryEntry& submission);

  Store& store_;
  std::mutex mutex_;
  std::map<std::string, v1::Outcome> unwritten_;
};

}  // namespace headrace::internal
