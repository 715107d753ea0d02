#include "member/data/catalog.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "fmt/format.h"
#include "member/data/registry.h"
#include "platform/text.h"

namespace headrace::internal {
namespace {

const std::string kJobKeys = "job/";

std::string StatsKeys(const std::string& id) { return "stats/" + id + "/"; }

}  // namespace

v1::Job::Status JobRecord::status() const {
  if (outcome.status() == v1::Job::COMPLETED) return v1::Job::COMPLETED;
  if (intent.goal() == v1::Intent::CANCEL) return v1::Job::CANCELLED;
  if (outcome.status() == v1::Job::FAILED && outcome.generation() == intent.generation()) {
    return v1::Job::FAILED;
  }
  return intent.goal() == v1::Intent::SUSPEND ? v1::Job::SUSPENDED : v1::Job::STARTING;
}

JobRecord Catalog::Read(const RegistryEntry& submission) {
  const std::string id = submission.key.substr(kJobKeys.size());
  JobRecord job{.id = id,
                .revision = submission.revision,
                .submission = Parse<v1::Submission>(submission.value),
                .intent = Lookup<v1::Intent>(store_, "want/" + id).value_or(v1::Intent()),
                .outcome = Lookup<v1::Outcome>(store_, "ended/" + id).value_or(v1::Outcome()),
                .dropped = store_.Get("dropped/" + id).has_value()};
  for (const char* kind : {"want/", "ended/"}) {
    job.last_change =
        std::max(job.last_change, store_.Get(kind + id).value_or(RegistryEntry()).revision);
  }
  const std::lock_guard lock(mutex_);
  if (const auto held = unwritten_.find(id); held != unwritten_.end()) {
    job.outcome = held->second;
    job.last_change = UINT64_MAX;
  }
  return job;
}

std::vector<JobRecord> Catalog::Jobs() {
  std::vector<JobRecord> jobs;
  for (const RegistryEntry& entry : store_.List(kJobKeys)) jobs.push_back(Read(entry));
  std::ranges::sort(jobs, {}, &JobRecord::revision);
  return jobs;
}

absl::StatusOr<JobRecord> Catalog::Find(const std::string& name_or_id) {
  if (const auto entry = store_.Get(kJobKeys + name_or_id)) return Read(*entry);
  std::optional<JobRecord> found;
  for (JobRecord& job : Jobs()) {
    if (job.spec().name() != name_or_id) continue;
    if (!job.finished()) return std::move(job);
    found = std::move(job);
  }
  if (found) return *std::move(found);
  return absl::NotFoundError(fmt::format("there is no job {}: see `headrace list-jobs -a`",
                                         QuoteJson(Shorten(name_or_id))));
}

absl::Status Catalog::Add(const std::string& id, const v1::Submission& submission) {
  return store_.Put(kJobKeys + id, submission.SerializeAsString());
}

absl::Status Catalog::SetIntent(const std::string& id, const v1::Intent& intent) {
  return store_.Put("want/" + id, intent.SerializeAsString());
}

absl::Status Catalog::SetOutcome(const std::string& id, const v1::Outcome& outcome) {
  const absl::Status status = store_.Put("ended/" + id, outcome.SerializeAsString());
  const std::lock_guard lock(mutex_);
  unwritten_.erase(id);
  if (!status.ok() && outcome.status() == v1::Job::FAILED) unwritten_[id] = outcome;
  return status;
}

absl::Status Catalog::SetDropped(const std::string& id) { return store_.Put("dropped/" + id, "1"); }

absl::Status Catalog::Forget(const std::string& id) {
  // The submission goes first: without the other keys, it would be a job that should run.
  std::vector<std::string> keys = {kJobKeys + id, "want/" + id, "ended/" + id, "dropped/" + id};
  for (const RegistryEntry& entry : store_.List(StatsKeys(id))) keys.push_back(entry.key);
  for (const std::string& key : keys) RETURN_IF_ERROR(store_.Put(key, std::nullopt));
  return absl::OkStatus();
}

absl::Status Catalog::SetStats(const std::string& id, const v1::JobStats& stats) {
  return store_.Put(StatsKeys(id) + stats.member(), stats.SerializeAsString());
}

v1::JobStats Catalog::StatsOf(const std::string& id, const std::string& member) {
  return Lookup<v1::JobStats>(store_, StatsKeys(id) + member).value_or(v1::JobStats());
}

std::vector<v1::JobStats> Catalog::Stats(const std::string& id) {
  std::vector<RegistryEntry> entries = store_.List(StatsKeys(id));
  std::ranges::sort(entries, std::greater(), &RegistryEntry::revision);
  std::vector<v1::JobStats> stats;
  stats.reserve(entries.size());
  for (const RegistryEntry& entry : entries) stats.push_back(Parse<v1::JobStats>(entry.value));
  return stats;
}

}  // namespace headrace::internal
