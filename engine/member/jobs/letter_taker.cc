#include "member/jobs/letter_taker.h"

#include <algorithm>
#include <set>
#include <utility>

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

uint64_t LateItems(const v1::Job& job) {
  uint64_t sum = 0;
  for (const v1::StageStats& stage : job.stages()) sum += stage.late();
  return sum;
}

}  // namespace

LetterTaker::Outcome LetterTaker::Take(const v1::DeadLettersRequest& request, bool discard) {
  RETURN_IF_ERROR(resources_.store->Refresh());
  ASSIGN_OR_RETURN(const JobRecord job, resources_.catalog.Find(request.job()));
  std::set<uint64_t> chosen;
  RETURN_IF_ERROR(
      ForEachDeadLetter(*resources_.store, job, request.choice(),
                        [&](auto& /*run*/, auto& letter) { chosen.insert(letter.id); }));
  if (chosen.empty()) return v1::DeadLettersOutcome();
  RETURN_IF_ERROR(CheckRuns(job));
  const uint64_t late = LateItems(ViewOf(job, resources_, supervisor_));
  ASSIGN_OR_RETURN(const uint64_t order, control_.OrderLetters(job.id, request.choice(), discard));
  ASSIGN_OR_RETURN(v1::DeadLettersOutcome outcome,
                   Await(job.id, order, late, [&](uint64_t id) { return chosen.contains(id); }));
  outcome.set_taken(chosen.size() - outcome.left());
  if (discard) {
    outcome.clear_new_dead_letters();
    outcome.clear_late();
  }
  return outcome;
}

LetterTaker::Outcome LetterTaker::AwaitFirst(const std::string& name) {
  ASSIGN_OR_RETURN(const JobRecord job, resources_.catalog.Find(name));
  if (!job.spec().replays() || job.intent.letter_orders().empty())
    return absl::FailedPreconditionError("the job has no replay to wait for");
  return Await(job.id, job.intent.letter_orders(0).number(), 0,
               [](uint64_t /*id*/) { return true; });
}

LetterTaker::Outcome LetterTaker::Await(const std::string& id, uint64_t order, uint64_t late,
                                        const IsChosen& is_chosen) {
  v1::DeadLettersOutcome outcome;
  JobRecord job;
  for (uint64_t seen = 0;; resources_.store->changes().Wait(seen, Duration(100))) {
    if (is_abandoned_()) return absl::UnavailableError("the job goes on with those dead letters");
    ASSIGN_OR_RETURN(job, resources_.catalog.Find(id));
    const auto done = std::ranges::count_if(SlotStatsOf(job, resources_, supervisor_),
                                            [&](auto& slot) { return slot.last_order() >= order; });
    const uint64_t before = std::exchange(late, LateItems(ViewOf(job, resources_, supervisor_)));
    outcome.set_late(outcome.late() + late - std::min(late, before));
    outcome.set_restarted(outcome.restarted() || late < before);
    if (done == (resources_.store->clustered() ? job.spec().slots() : 1) ||
        job.status() == v1::Job::COMPLETED)
      break;
    if (job.should_run()) continue;
    return absl::FailedPreconditionError(
        fmt::format("job '{0}' became {1} before it had taken all those dead letters: see "
                    "`headrace status {0}`",
                    job.spec().name(), v1::Job::Status_Name(job.status())));
  }
  // What the job has counted is lost in a crash, and its state is not.
  RETURN_IF_ERROR(ForEachDeadLetter(*resources_.store, job, {}, [&](auto& run, auto& letter) {
    if (run.heard >= order) {
      outcome.set_new_dead_letters(outcome.new_dead_letters() + 1);
    } else if (is_chosen(letter.id)) {
      outcome.set_left(outcome.left() + 1);
      outcome.set_obstacle(!run.obstacle.empty()
                               ? ValidUtf8(run.obstacle)
                               : "the stage's input has ended, or its split is gone: " +
                                     WithSubmit(job));
    }
  }));
  return outcome;
}

}  // namespace headrace::internal
