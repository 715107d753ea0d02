#include "member/jobs/take_letters.h"

#include <algorithm>
#include <set>

#include "fmt/format.h"
#include "member/data/dead_letters.h"
#include "member/jobs/job_view.h"
#include "platform/text.h"

namespace headrace::internal {
namespace {

std::string WithSubmit(const JobRecord& job) {
  return fmt::format("to replay them, submit its program again with `--replace {} --replay`",
                     job.spec().name());
}

absl::Status CheckRuns(const JobRecord& job) {
  if (job.should_run()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("job '{}' is {}, and only a running job can take its dead letters: {}",
                  job.spec().name(), v1::Job::Status_Name(job.status()),
                  job.status() == v1::Job::COMPLETED ? WithSubmit(job) : "resume it first"));
}

absl::Status AwaitOrder(Resources& resources, Supervisor& supervisor, const std::string& id,
                        uint64_t order, const std::function<bool()>& is_abandoned) {
  for (uint64_t seen = 0; !is_abandoned(); resources.store->changes().Wait(seen, Duration(100))) {
    ASSIGN_OR_RETURN(const JobRecord job, resources.catalog.Find(id));
    const auto done = std::ranges::count_if(SlotStatsOf(job, resources, supervisor),
                                            [&](auto& slot) { return slot.last_order() >= order; });
    if (done == (resources.store->clustered() ? job.spec().slots() : 1) ||
        job.status() == v1::Job::COMPLETED)
      return absl::OkStatus();
    if (job.should_run()) continue;
    return absl::FailedPreconditionError(
        fmt::format("job '{0}' became {1} before it had taken all those dead letters: see "
                    "`headrace status {0}`",
                    job.spec().name(), v1::Job::Status_Name(job.status())));
  }
  return absl::UnavailableError("the job goes on with those dead letters");
}

uint64_t LateItems(const v1::Job& job) {
  uint64_t sum = 0;
  for (const v1::StageStats& stage : job.stages()) sum += stage.late();
  return sum;
}

}  // namespace

absl::StatusOr<v1::DeadLettersOutcome> TakeDeadLetters(Resources& resources, Supervisor& supervisor,
                                                       JobControl& control,
                                                       const v1::DeadLettersRequest& request,
                                                       bool discard,
                                                       const std::function<bool()>& is_abandoned) {
  Store& store = *resources.store;
  RETURN_IF_ERROR(store.Refresh());
  ASSIGN_OR_RETURN(const JobRecord job, resources.catalog.Find(request.job()));
  std::set<uint64_t> chosen;
  RETURN_IF_ERROR(ForEachDeadLetter(store, job, request.choice(), [&](auto& /*run*/, auto& letter) {
    chosen.insert(letter.id);
  }));
  v1::DeadLettersOutcome outcome;
  if (chosen.empty()) return outcome;
  RETURN_IF_ERROR(CheckRuns(job));

  const uint64_t late_before = LateItems(ViewOf(job, resources, supervisor));
  ASSIGN_OR_RETURN(const uint64_t order, control.OrderLetters(job.id, request.choice(), discard));
  RETURN_IF_ERROR(AwaitOrder(resources, supervisor, job.id, order, is_abandoned));
  // What the job has counted is lost in a crash, and its state is not.
  RETURN_IF_ERROR(ForEachDeadLetter(store, job, {}, [&](auto& run, auto& letter) {
    if (run.heard >= order && !discard)
      outcome.set_new_dead_letters(outcome.new_dead_letters() + 1);
    if (!chosen.contains(letter.id)) return;
    outcome.set_left(outcome.left() + 1);
    outcome.set_obstacle(!run.obstacle.empty()
                             ? ValidUtf8(run.obstacle)
                             : "the stage's input has ended, or its split is gone: " +
                                   WithSubmit(job));
  }));
  outcome.set_taken(chosen.size() - outcome.left());
  const uint64_t late = LateItems(ViewOf(job, resources, supervisor));
  if (!discard) outcome.set_late(late - std::min(late, late_before));
  return outcome;
}

}  // namespace headrace::internal
