#include "member/jobs/job_control.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "fmt/format.h"
#include "format/names.h"
#include "member/data/bundles.h"
#include "member/data/snapshot_store.h"
#include "member/jobs/job_view.h"
#include "platform/machine.h"
#include "protocol/conversions.h"
#include "protocol/job_environment.h"
#include "spdlog/spdlog.h"

namespace headrace::internal {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t kDefaultSlots = 8;
constexpr uint32_t kMaxSlots = 1024;
constexpr size_t kMaxSpecBytes = size_t{4} << 20;

absl::Status CheckSpec(const v1::JobSpec& spec, Store& store) {
  RETURN_IF_ERROR(CheckName("job", spec.name()));
  if (spec.graph().protocol() > kJobProtocol) {
    return absl::FailedPreconditionError(
        "the job was built for a later release of Headrace than this member: upgrade the member");
  }
  if (spec.slots() > kMaxSlots || spec.ByteSizeLong() > kMaxSpecBytes) {
    return absl::InvalidArgumentError(
        fmt::format("a job may have at most {} slots, and {} MiB of arguments and stages",
                    kMaxSlots, kMaxSpecBytes >> 20));
  }
  if (!store.Get(kBundleKeys + spec.bundle())) {
    return absl::NotFoundError("the job's bundle has not been uploaded");
  }
  return absl::OkStatus();
}

// Only the newest few are kept. An older one has long been carried out.
v1::DeadLetterOrder& AddOrder(v1::Intent& intent) {
  constexpr int kKeptOrders = 32;
  auto& orders = *intent.mutable_letter_orders();
  const uint64_t last = orders.empty() ? 0 : orders.rbegin()->number();
  if (orders.size() == kKeptOrders) orders.DeleteSubrange(0, 1);
  v1::DeadLetterOrder& order = *orders.Add();
  order.set_number(std::max<uint64_t>(last + 1, ToMilliseconds(SystemTime())));
  return order;
}

}  // namespace

absl::Status JobControl::CheckNameIsFree(const std::string& name, const std::string& for_job) {
  const absl::StatusOr<JobRecord> holder = resources_.catalog.Find(name);
  if (!holder.ok() || holder->finished() || holder->id == for_job) return absl::OkStatus();
  return absl::AlreadyExistsError(fmt::format(
      "a job named '{}' is already there: cancel it, or submit under another name with -n", name));
}

absl::StatusOr<v1::Job> JobControl::Submit(v1::JobSpec spec) {
  Store& store = *resources_.store;
  RETURN_IF_ERROR(store.Refresh());
  RETURN_IF_ERROR(CheckSpec(spec, store));
  if (spec.slots() == 0) spec.set_slots(kDefaultSlots);
  if (spec.commit_interval_ms() == 0) spec.set_commit_interval_ms(kDefaultCommitInterval.count());
  v1::Submission submission;
  if (!spec.snapshot().empty()) {
    ASSIGN_OR_RETURN(const v1::StoredSnapshot snapshot, FindSnapshot(store, spec.snapshot()));
    if (snapshot.snapshot().format() > spec.graph().protocol()) {
      return absl::FailedPreconditionError(fmt::format(
          "the snapshot '{}' is from a later release of Headrace than this job was built with: "
          "build the job again",
          spec.snapshot()));
    }
    *submission.mutable_snapshot() = snapshot.blob();
  }
  submission.set_submitted(ToMilliseconds(SystemTime()));
  *submission.mutable_spec() = spec;

  const std::string id = RandomHex(16);
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(CheckNameIsFree(spec.name(), id));
  RETURN_IF_ERROR(store.CreateJob(id, spec.slots()));
  if (spec.replays() && !spec.trial()) {
    v1::Intent intent;
    AddOrder(intent);
    RETURN_IF_ERROR(resources_.catalog.SetIntent(id, intent));
  }
  RETURN_IF_ERROR(resources_.catalog.Add(id, submission));
  // Another member may have taken the name meanwhile. All see the same one first.
  if (absl::Status taken = CheckNameIsFree(spec.name(), id); !taken.ok()) {
    RETURN_IF_ERROR(resources_.catalog.Forget(id));
    RETURN_IF_ERROR(store.DeleteJob(id));
    return taken;
  }
  spdlog::info("job {} ({}) is submitted", spec.name(), id);
  return Get(id);
}

absl::StatusOr<JobRecord> JobControl::ChangeIntent(
    const std::string& name, const std::function<absl::Status(JobRecord&)>& change) {
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(resources_.store->Refresh());
  ASSIGN_OR_RETURN(JobRecord job, resources_.catalog.Find(name));
  RETURN_IF_ERROR(change(job));
  RETURN_IF_ERROR(resources_.catalog.SetIntent(job.id, job.intent));
  return job;
}

absl::Status JobControl::Apply(v1::ControlRequest::Action action, JobRecord& job) {
  using Request = v1::ControlRequest;
  const v1::Job::Status status = job.status();
  const bool failed = status == v1::Job::FAILED;
  if (job.finished() && (!failed || action == Request::DRAIN || action == Request::SUSPEND)) {
    return absl::FailedPreconditionError(fmt::format(
        "cannot {} job '{}': it is {}", absl::AsciiStrToLower(Request::Action_Name(action)),
        job.spec().name(), v1::Job::Status_Name(status)));
  }
  switch (action) {
    case Request::CANCEL:
      job.intent.set_goal(v1::Intent::CANCEL);
      return absl::OkStatus();
    case Request::SUSPEND:
      job.intent.set_goal(v1::Intent::SUSPEND);
      return absl::OkStatus();
    case Request::DRAIN:
    case Request::RESUME:
    case Request::RESTART:
      if (action == Request::DRAIN) job.intent.set_drain(true);
      if (failed) job.intent.clear_letter_orders();  // A replay may be what it failed on.
      if (action == Request::RESTART || !job.should_run()) {
        job.intent.set_generation(job.intent.generation() + 1);
      }
      job.intent.set_goal(v1::Intent::RUN);
      if (CheckNameIsFree(job.spec().name(), job.id).ok()) return absl::OkStatus();
      return absl::AlreadyExistsError(
          fmt::format("another job named '{}' is already there, and has taken this one's place",
                      job.spec().name()));
    default:
      return absl::InvalidArgumentError("this member does not know that action");
  }
}

absl::StatusOr<v1::Job> JobControl::Control(const std::string& name,
                                            v1::ControlRequest::Action action) {
  ASSIGN_OR_RETURN(const JobRecord job,
                   ChangeIntent(name, [&](JobRecord& found) { return Apply(action, found); }));
  spdlog::info("job {} ({}): {}", job.spec().name(), job.id,
               v1::ControlRequest::Action_Name(action));
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  for (uint64_t seen = 0; !job.should_run() && IsAtWork(job, resources_, supervisor_);) {
    if (std::chrono::steady_clock::now() > deadline) {
      return absl::DeadlineExceededError("the job was told to stop, and has not done so yet");
    }
    resources_.store->changes().Wait(seen, 250ms);
  }
  return Get(job.id);
}

absl::Status JobControl::Hold(const std::string& name, Timestamp until) {
  return ChangeIntent(name,
                      [&](JobRecord& job) {
                        job.intent.set_hold_until(ToMilliseconds(until));
                        return absl::OkStatus();
                      })
      .status();
}

absl::StatusOr<uint64_t> JobControl::OrderLetters(const std::string& name,
                                                  const v1::DeadLetterChoice& choice,
                                                  bool discard) {
  ASSIGN_OR_RETURN(const JobRecord job, ChangeIntent(name, [&](JobRecord& found) {
                     v1::DeadLetterOrder& order = AddOrder(found.intent);
                     *order.mutable_choice() = choice;
                     order.set_discard(discard);
                     return absl::OkStatus();
                   }));
  spdlog::info("job {} ({}): {} dead letters", job.spec().name(), job.id,
               discard ? "DISCARD" : "REPLAY");
  return job.intent.letter_orders().rbegin()->number();
}

absl::StatusOr<v1::Job> JobControl::Get(const std::string& name) {
  ASSIGN_OR_RETURN(const JobRecord job, resources_.catalog.Find(name));
  v1::Job view = ViewOf(job, resources_, supervisor_);
  meter_.AddBacklog(view);
  return view;
}

v1::Jobs JobControl::List() {
  v1::Jobs jobs;
  for (const JobRecord& job : resources_.catalog.Jobs()) {
    if (job.spec().trial() && job.finished()) continue;
    meter_.AddBacklog(*jobs.add_jobs() = ViewOf(job, resources_, supervisor_));
  }
  return jobs;
}

}  // namespace headrace::internal
