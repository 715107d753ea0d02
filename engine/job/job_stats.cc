#include "job/job_stats.h"

#include <unistd.h>

#include "platform/machine.h"
#include "protocol/conversions.h"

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

v1::StageStats StatsOf(StageMetrics& metrics) {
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
  for (const std::string& letter : metrics.recent_dead_letters)
    stats.add_recent_dead_letters(letter);
  return stats;
}

}  // namespace

v1::JobStats GatherStats(const Plan& plan, JobMetrics& metrics, Pools& pools) {
  v1::JobStats stats;
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    v1::StageStats& stage = *stats.add_stages() = StatsOf(metrics.stages[id]);
    stage.set_name(plan.nodes[id].name);
    if (WorkerPool* pool = pools.Find(id)) {
      for (const WorkerReport& report : pool->Report()) *stage.add_workers() = StatsOf(report);
    }
  }
  const ProcessUsage usage = UsageOf(getpid());
  stats.set_pid(getpid());
  stats.set_cpu_seconds(usage.cpu_seconds);
  stats.set_memory_bytes(usage.resident_bytes);
  stats.set_commits(metrics.commits);
  stats.set_commit_bytes(metrics.commit_bytes);
  stats.set_commit_seconds(Seconds(metrics.commit_ns));
  return stats;
}

}  // namespace headrace::internal
