#include "job/job_stats.h"

#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "fmt/format.h"
#include "platform/machine.h"
#include "platform/text.h"
#include "protocol/conversions.h"
#include "protocol/letter_messages.h"
#include "runtime/dead_letter.h"

namespace headrace::internal {
namespace {

double Seconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

v1::WorkerStats StatsOf(const WorkerReport& report) {
  const ProcessUsage usage = report.pid == 0 ? ProcessUsage() : UsageOf(report.pid);
  v1::WorkerStats stats;
  stats.set_pid(report.pid);
  stats.set_items(report.items);
  stats.set_restarts(report.restarts);
  stats.set_cpu_seconds(usage.cpu_seconds);
  stats.set_memory_bytes(usage.resident_bytes);
  stats.set_handler_cpu_seconds(Seconds(report.handler_cpu.count()));
  stats.set_busy_seconds(Seconds(report.busy.count()));
  stats.set_call_seconds(Seconds(report.current_call.count()));
  return stats;
}

std::string WaitOf(const std::map<std::string, SplitTime>& splits) {
  const auto last = std::ranges::min_element(splits, {}, [](const auto& split) {
    return std::tuple(split.second.idle, split.second.watermark, split.second.moved);
  });
  if (last == splits.end()) return "";
  const auto& [name, split] = *last;
  const auto quiet =
      std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - split.moved);
  if (quiet.count() < 2) return "";
  return fmt::format("{}, which has had no item for {} s. {}",
                     name.empty() ? "its input" : "the split " + QuoteJson(Shorten(name)),
                     quiet.count(),
                     split.idle ? "With advance_when_idle, time would move on with the clock"
                                : "With idle_timeout it would not hold others back, and with "
                                  "advance_when_idle as well, time would move on with the clock");
}

v1::StageStats StatsOf(const Node& node, StageMetrics& metrics) {
  v1::StageStats stats;
  stats.set_items_in(metrics.items_in);
  stats.set_items_out(metrics.items_out);
  stats.set_late(metrics.late);
  stats.set_dead_letters(metrics.dead_letters);
  stats.set_lost(metrics.lost);
  stats.set_busy_seconds(Seconds(metrics.busy_ns));
  stats.set_full_seconds(Seconds(metrics.full_ns));
  if (const Timestamp watermark = metrics.watermark; watermark != kNoTime) {
    stats.set_watermark(ToMilliseconds(watermark));
  }
  const std::lock_guard lock(metrics.mutex);
  for (const auto& [instance, progress] : metrics.progress) {
    stats.set_progress_done(stats.progress_done() + progress.first);
    stats.set_progress_total(stats.progress_total() + progress.second);
  }
  for (const auto& [item, error] : metrics.recent_dead_letters)
    stats.add_recent_dead_letters(DeadLetter(item, error, node.shown_name()));
  stats.set_delay(ValidUtf8(metrics.delay));
  if (!node.windows_ahead.empty()) stats.set_waits_for(WaitOf(metrics.split_times));
  return stats;
}

v1::SlotStats StatsOf(const Plan& plan, size_t slot, const SlotFigures& figures) {
  v1::SlotStats stats;
  stats.set_slot(static_cast<uint32_t>(slot));
  stats.set_last_order(figures.last_order);
  stats.set_committed(ToMilliseconds(figures.committed));
  for (const auto& [instance, bookmark] : figures.bookmarks) {
    v1::SplitStats& split = *stats.add_splits();
    split.set_stage(plan.nodes[instance.first].name);
    split.set_split(ValidUtf8(instance.second));
    split.set_bookmark(bookmark);
  }
  for (const auto& [instance, groups] : figures.letters) {
    for (const auto& [names, group] : groups) {
      v1::DeadLetterGroup message;
      message.set_count(group.count);
      message.set_replayable(group.replayable);
      *message.mutable_newest() = LetterMessage(names.first, group.item, group.cause);
      Identify(*message.mutable_newest(), group.id, group.made, group.obstacle);
      AddGroup(message, *stats.mutable_dead_letters());
    }
  }
  return stats;
}

// Fused functions have a node each, which only their workers can count for.
void CountSteps(const std::vector<uint64_t>& figures, NodeId first, v1::JobStats& stats) {
  for (size_t step = 0; step < figures.size() / 3; ++step) {
    v1::StageStats& stage = *stats.mutable_stages(static_cast<int>(first + step));
    stage.set_items_out(figures[(3 * step) + 1]);
    if (step == 0) continue;
    stage.set_items_in(figures[3 * step]);
    stage.set_busy_seconds(Seconds(static_cast<int64_t>(figures[(3 * step) + 2])));
  }
}

}  // namespace

v1::JobStats GatherStats(const Plan& plan, JobMetrics& metrics, Pools& pools) {
  v1::JobStats stats;
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    v1::StageStats& stage = *stats.add_stages() = StatsOf(plan.nodes[id], metrics.stages[id]);
    stage.set_name(plan.nodes[id].name);
    if (WorkerPool* pool = pools.Find(id)) {
      for (const WorkerReport& report : pool->Report()) *stage.add_workers() = StatsOf(report);
      stage.set_delay(pool->Delay());
    }
  }
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    if (WorkerPool* pool = pools.Find(id)) CountSteps(pool->StepFigures(), id, stats);
  }
  const ProcessUsage usage = UsageOf(getpid());
  stats.set_pid(getpid());
  stats.set_cpu_seconds(usage.cpu_seconds);
  stats.set_memory_bytes(usage.resident_bytes);
  stats.set_commits(metrics.commits);
  stats.set_commit_bytes(metrics.commit_bytes);
  stats.set_commit_seconds(Seconds(metrics.commit_ns));
  const std::lock_guard lock(metrics.mutex);
  for (const auto& [slot, figures] : metrics.slots)
    *stats.add_slot_stats() = StatsOf(plan, slot, figures);
  return stats;
}

}  // namespace headrace::internal
