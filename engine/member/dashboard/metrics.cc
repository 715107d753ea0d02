#include "member/dashboard/metrics.h"

#include <unistd.h>

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>
#include <vector>

#include "headrace/time.h"
#include "platform/machine.h"
#include "prometheus/metric_family.h"
#include "prometheus/text_serializer.h"

namespace headrace::internal {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

class Metrics {
 public:
  // A name that ends in _total is a counter, and any other a gauge.
  void Add(const std::string& name, const char* help, const Labels& labels, auto value) {
    prometheus::MetricFamily& family = families_[name];
    family.name = "headrace_" + name;
    family.help = help;
    family.type =
        name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label = labels;
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
  }

  std::string Format() const {
    const auto families = std::views::values(families_);
    return prometheus::TextSerializer().Serialize({families.begin(), families.end()});
  }

 private:
  std::map<std::string, prometheus::MetricFamily> families_;
};

Labels With(Labels labels, const std::string& name, const std::string& value) {
  labels.push_back({name, value});
  return labels;
}

void AddStage(const v1::StageStats& stage, const Labels& labels, Metrics& out) {
  out.Add("stage_items_in_total", "Items that entered the stage.", labels, stage.items_in());
  out.Add("stage_items_out_total", "Items that left the stage.", labels, stage.items_out());
  out.Add("stage_late_total", "Items that came too late for a window.", labels, stage.late());
  out.Add("stage_dead_letters_total", "Items that failed.", labels, stage.dead_letters());
  out.Add("stage_lost_total", "Items that retention removed unread.", labels, stage.lost());
  out.Add("stage_busy_seconds_total", "Time in the stage's C++.", labels, stage.busy_seconds());
  out.Add("stage_full_seconds_total", "Time without room for input.", labels, stage.full_seconds());
  if (stage.has_watermark()) {
    out.Add("stage_watermark_timestamp_seconds", "The stage's watermark.", labels,
            static_cast<double>(stage.watermark()) / 1000);
  }
  for (int index = 0; const v1::WorkerStats& worker : stage.workers()) {
    const Labels own = With(labels, "worker", std::to_string(index++));
    out.Add("worker_items_total", "Items that the worker finished.", own, worker.items());
    out.Add("worker_restarts_total", "Times that it was replaced.", own, worker.restarts());
    out.Add("worker_cpu_seconds_total", "CPU time of its process.", own, worker.cpu_seconds());
    out.Add("worker_memory_bytes", "Its resident memory.", own, worker.memory_bytes());
    out.Add("worker_call_seconds", "How long its call has run.", own, worker.call_seconds());
  }
}

void AddBacklog(const std::string& of, const v1::Backlog& backlog, const Labels& labels,
                Metrics& out) {
  if (backlog.has_items())
    out.Add(of + "_backlog_items", "Items that wait.", labels, backlog.items());
  if (backlog.has_bytes())
    out.Add(of + "_backlog_bytes", "Bytes that wait.", labels, backlog.bytes());
  if (!backlog.has_oldest_seconds()) return;
  out.Add(of + "_backlog_oldest_seconds", "The age of the oldest.", labels,
          backlog.oldest_seconds());
  out.Add(of + "_backlog_catch_up_seconds", "Time to catch up at the present rate.", labels,
          backlog.has_catch_up_seconds() ? backlog.catch_up_seconds()
                                         : std::numeric_limits<double>::infinity());
}

void AddProgress(const v1::Job& job, const Labels& labels, Metrics& out) {
  AddBacklog("job", job.total_backlog(), labels, out);
  for (const v1::Backlog& one : job.backlogs())
    AddBacklog("split", one, With(With(labels, "stage", one.stage()), "split", one.split()), out);
  if (job.status() <= v1::Job::RUNNING && job.graph().protocol() >= 2) {
    const Timestamp last{Duration(std::max(job.committed(), job.submitted()))};
    out.Add("job_uncommitted_seconds", "Time since its last commit, even an empty one.", labels,
            std::max(std::chrono::duration<double>(SystemTime() - last).count(), 0.0));
  }
  std::map<std::string, uint64_t> kept;
  for (const v1::DeadLetterGroup& group : job.dead_letters())
    kept[group.newest().stage()] += group.count();
  for (const auto& [stage, count] : kept) {
    out.Add("stage_dead_letters_kept", "Dead letters in the job's state.",
            With(labels, "stage", stage), count);
  }
}

void AddJob(const v1::Job& job, Metrics& out) {
  // Prometheus keeps the label "job" for itself.
  const Labels labels = {{"job_name", job.name()}, {"job_id", job.id()}};
  out.Add("job_status", "One for the job's status.",
          With(labels, "status", v1::Job::Status_Name(job.status())), 1);
  out.Add("job_slots", "Its slots, and so the most members that it can use.", labels, job.slots());
  AddProgress(job, labels, out);
  for (const v1::JobStats& part : job.parts()) {
    const Labels own = With(labels, "member", part.member());
    out.Add("job_restarts_total", "Crashes of the job's process.", own, part.restarts());
    out.Add("job_commits_total", "Commits written.", own, part.commits());
    out.Add("job_commit_bytes_total", "Their size.", own, part.commit_bytes());
    out.Add("job_commit_seconds_total", "Their time, cut to durable.", own, part.commit_seconds());
    out.Add("job_cpu_seconds_total", "CPU time, without workers.", own, part.cpu_seconds());
    out.Add("job_memory_bytes", "Resident memory, without workers.", own, part.memory_bytes());
  }
  for (const v1::StageStats& stage : job.stages()) {
    AddStage(stage, With(labels, "stage", stage.name()), out);
  }
}

}  // namespace

std::string FormatMetrics(const v1::Jobs& jobs, const std::filesystem::path& home) {
  Metrics out;
  const ProcessUsage usage = UsageOf(getpid());
  out.Add("member_cpu_seconds_total", "CPU time of this member.", {}, usage.cpu_seconds);
  out.Add("member_memory_bytes", "Resident memory of this member.", {}, usage.resident_bytes);
  std::error_code unknown;
  if (const auto disk = std::filesystem::space(home, unknown); !unknown) {
    out.Add("member_disk_free_bytes", "Free space where its home is.", {}, disk.available);
    out.Add("member_disk_size_bytes", "The size of that file system.", {}, disk.capacity);
  }
  for (const v1::Job& job : jobs.jobs()) {
    if (job.status() != v1::Job::COMPLETED && job.status() != v1::Job::CANCELLED) AddJob(job, out);
  }
  return out.Format();
}

}  // namespace headrace::internal
