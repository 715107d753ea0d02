#include "member/jobs/job_view.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "format/failure_text.h"
#include "member/data/dead_letters.h"
#include "protocol/letter_messages.h"

namespace headrace::internal {
namespace {

std::vector<v1::JobStats> PartsOf(const JobRecord& job, Resources& resources,
                                  Supervisor& supervisor) {
  const std::optional<v1::JobStats> own = supervisor.StatsOf(job.id);
  std::vector<v1::JobStats> parts;
  std::set<uint32_t> taken;
  const auto add = [&](v1::JobStats part) {
    // A part whose slots have all moved on is a member's past.
    const size_t before = taken.size();
    const auto slots = std::exchange(*part.mutable_slots(), {});
    for (const uint32_t slot : slots) {
      if (taken.insert(slot).second) part.add_slots(slot);
    }
    const bool has_withdrawn = own && part.member() == own->member() && !part.last_crash().empty();
    if (taken.size() > before || has_withdrawn) parts.push_back(std::move(part));
  };
  if (own) add(*own);
  for (v1::JobStats& part : resources.catalog.Stats(job.id)) {
    const bool is_own = part.member() == resources.options.name;
    if (is_own && own) continue;
    if (part.running()) {
      const auto members = resources.store->Members().value_or(std::vector<std::string>());
      if (is_own || std::ranges::count(members, part.member()) == 0) continue;
    }
    add(std::move(part));
  }
  std::ranges::sort(parts, {}, &v1::JobStats::member);
  return parts;
}

void AddUp(const v1::StageStats& part, const std::string& member, v1::StageStats& sum) {
  sum.set_items_in(sum.items_in() + part.items_in());
  sum.set_items_out(sum.items_out() + part.items_out());
  sum.set_late(sum.late() + part.late());
  sum.set_dead_letters(sum.dead_letters() + part.dead_letters());
  sum.set_lost(sum.lost() + part.lost());
  sum.set_busy_seconds(sum.busy_seconds() + part.busy_seconds());
  sum.set_full_seconds(std::max(sum.full_seconds(), part.full_seconds()));
  sum.set_progress_done(sum.progress_done() + part.progress_done());
  sum.set_progress_total(sum.progress_total() + part.progress_total());
  // It is the part that is furthest behind that others wait for.
  const bool behind =
      !part.has_watermark() || (sum.has_watermark() && part.watermark() < sum.watermark());
  if (!part.waits_for().empty() && (sum.waits_for().empty() || behind))
    sum.set_waits_for(part.waits_for());
  if (part.has_watermark() && (!sum.has_watermark() || part.watermark() < sum.watermark())) {
    sum.set_watermark(part.watermark());
  }
  if (sum.delay().empty()) sum.set_delay(part.delay());
  for (const v1::WorkerStats& worker : part.workers()) {
    (*sum.add_workers() = worker).set_member(member);
  }
  sum.mutable_recent_dead_letters()->MergeFrom(part.recent_dead_letters());
}

void AddFailure(v1::Job& view) {
  const StageFailureParts parts = TakeApart(view.error());
  *view.mutable_failure() = LetterMessage(parts.stage, parts.item, CauseOf(parts.cause, SIZE_MAX));
}

void AddCommitted(const JobRecord& job, const std::vector<v1::SlotStats>& slots, v1::Job& view) {
  GroupMessages& groups = *view.mutable_dead_letters();
  for (const v1::SlotStats& slot : slots) {
    if (view.committed() == 0 || slot.committed() < view.committed())
      view.set_committed(slot.committed());
    for (const v1::DeadLetterGroup& group : slot.dead_letters()) AddGroup(group, groups);
  }
  if (!KeepsDeadLetters(job)) {
    for (const v1::StageStats& stage : view.stages()) {
      for (const std::string& json : stage.recent_dead_letters())
        AddGroup(GroupOfRecent(json), groups);
    }
  }
  SortGroups(groups);
}

}  // namespace

std::vector<v1::SlotStats> SlotStatsOf(const JobRecord& job, Resources& resources,
                                       Supervisor& supervisor) {
  if (job.status() == v1::Job::CANCELLED) return {};
  std::vector<v1::JobStats> parts = resources.catalog.Stats(job.id);
  if (std::optional<v1::JobStats> own = supervisor.StatsOf(job.id))
    parts.push_back(*std::move(own));
  std::map<uint32_t, v1::SlotStats*> newest;
  for (v1::JobStats& part : parts) {
    for (v1::SlotStats& slot : *part.mutable_slot_stats()) {
      v1::SlotStats*& known = newest[slot.slot()];
      if (known == nullptr || slot.committed() >= known->committed()) known = &slot;
    }
  }
  std::vector<v1::SlotStats> slots;
  slots.reserve(newest.size());
  for (const auto& [number, slot] : newest) slots.push_back(std::move(*slot));
  return slots;
}

v1::Job ViewOf(const JobRecord& job, Resources& resources, Supervisor& supervisor) {
  v1::Job view;
  view.set_id(job.id);
  view.set_name(job.spec().name());
  view.set_status(job.status());
  view.set_submitted(job.submission.submitted());
  if (job.status() == v1::Job::FAILED) {
    view.set_error(job.outcome.error());
    AddFailure(view);
  }
  *view.mutable_graph() = job.spec().graph();
  view.set_slots(job.spec().slots());
  view.set_at_least_once(job.spec().at_least_once());
  for (const v1::Stage& stage : view.graph().stages()) view.add_stages()->set_name(stage.name());

  int running_slots = 0;
  for (v1::JobStats& part : PartsOf(job, resources, supervisor)) {
    // A member that has yet to report since a restart still lists workers that are gone.
    const bool outdated = job.should_run() && part.generation() != job.intent.generation();
    for (int i = 0; i < std::min(part.stages_size(), view.stages_size()); ++i) {
      if (outdated) part.mutable_stages(i)->clear_workers();
      AddUp(part.stages(i), part.member(), *view.mutable_stages(i));
    }
    if (part.running() && part.generation() == job.intent.generation()) {
      running_slots += part.slots_size();
    }
    view.set_restarts(view.restarts() + part.restarts());
    part.clear_slot_stats();
    *view.add_parts() = std::move(part);
  }
  AddCommitted(job, SlotStatsOf(job, resources, supervisor), view);
  const uint32_t needed = resources.store->clustered() ? job.spec().slots() : 1;
  if (job.should_run() && std::cmp_equal(running_slots, needed)) view.set_status(v1::Job::RUNNING);
  return view;
}

bool IsAtWork(const JobRecord& job, Resources& resources, Supervisor& supervisor) {
  return supervisor.StatsOf(job.id) ||
         std::ranges::any_of(PartsOf(job, resources, supervisor), &v1::JobStats::running);
}

}  // namespace headrace::internal
