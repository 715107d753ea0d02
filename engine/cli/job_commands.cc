#include <cstdio>

#include "cli/output.h"
#include "cli/submission.h"
#include "fmt/format.h"
#include "member/api/json.h"
#include "platform/text.h"

namespace headrace::internal {
namespace {

using std::to_string;

std::string StagesOf(const v1::Job& job) {
  Table table = {{"STAGE", "IN", "OUT", "LATE", "DEAD", "LOST", "BUSY", "FULL", "WATERMARK"}};
  for (const v1::StageStats& stage : job.stages()) {
    table.push_back({stage.name(), to_string(stage.items_in()), to_string(stage.items_out()),
                     to_string(stage.late()), to_string(stage.dead_letters()),
                     to_string(stage.lost()), fmt::format("{:.1f} s", stage.busy_seconds()),
                     fmt::format("{:.1f} s", stage.full_seconds()),
                     stage.has_watermark() ? FormatMoment(stage.watermark()) : ""});
  }
  return "\n" + FormatTable(table);
}

std::string WorkersOf(const v1::Job& job) {
  Table table = {{"WORKER OF", "MEMBER", "PID", "ITEMS", "CPU", "MEMORY", "RESTARTS", "NOW"}};
  for (const v1::StageStats& stage : job.stages()) {
    for (const v1::WorkerStats& worker : stage.workers()) {
      const double call = worker.call_seconds();
      table.push_back({stage.name(), worker.member(), to_string(worker.pid()),
                       to_string(worker.items()), fmt::format("{:.1f} s", worker.cpu_seconds()),
                       FormatBytes(worker.memory_bytes()), to_string(worker.restarts()),
                       call == 0 ? "idle" : fmt::format("in a call for {:.1f} s", call)});
    }
  }
  return table.size() == 1 ? "" : "\n" + FormatTable(table);
}

std::string BacklogsOf(const v1::Job& job) {
  Table table = {{"SOURCE", "SPLIT", "BACKLOG", "OLDEST", "CATCH-UP"}};
  for (const v1::Backlog& backlog : job.backlogs()) {
    std::vector<std::string>& row = table.emplace_back(BacklogCells(job, backlog));
    row.insert(row.begin(), {backlog.stage(), Printable(backlog.split())});
  }
  const std::string& error = job.total_backlog().error();
  return (table.size() == 1 ? "" : "\n" + FormatTable(table)) +
         (error.empty() ? "" : "A backlog cannot be measured just now: " + error + "\n");
}

}  // namespace

void Submit(const Target& target, const JobRequest& request, bool wait) {
  PreparedJob job = PrepareJob(request);
  if (job.debugs())
    throw std::runtime_error("a member has no terminal for --debug: use `headrace run`");
  Client client(target);
  const std::string id =
      (request.replaces.empty()
           ? SubmitJob(client, job)
           : ReplaceJob(client, std::move(job), request.replaces, request.spec.name().empty()))
          .id();
  Print(id + "\n");
  ProgressBar progress;
  if (request.spec.replays()) {
    AwaitJob(client, id, Until::kRunning, progress);
    ReportReplay(client, id);
  }
  if (wait || !request.spec.replays())
    AwaitJob(client, id, wait ? Until::kEnded : Until::kRunning, progress);
}

void ListJobs(Client& client, bool all, bool json) {
  const v1::Jobs jobs = client.ListJobs();
  Table table = {{"ID", "NAME", "STATUS", "SUBMITTED", "RESTARTS", "LETTERS", "BACKLOG", "OLDEST",
                  "CATCH-UP"}};
  std::vector<std::string> objects;
  for (const v1::Job& job : jobs.jobs()) {
    if (!all && job.status() >= v1::Job::COMPLETED) continue;
    objects.push_back(ToJson(job));
    uint64_t dead = 0;
    for (const v1::DeadLetterGroup& group : job.dead_letters()) dead += group.count();
    std::vector<std::string>& row = table.emplace_back(BacklogCells(job, job.total_backlog()));
    if (job.status() == v1::Job::CANCELLED) row[0].clear();
    row.insert(row.begin(),
               {job.id(), job.name(), v1::Job::Status_Name(job.status()),
                FormatMoment(job.submitted()), to_string(job.restarts()), to_string(dead)});
  }
  Print(json ? JsonArray(objects) : FormatTable(table));
}

void ShowStatus(Client& client, const std::string& job_name, bool json) {
  const v1::Job job = client.GetJob(job_name);
  if (json) {
    Print(ToJson(job) + "\n");
    return;
  }
  std::string text = fmt::format(
      "Job '{}' ({}) is {}\nSubmitted {}, {}, {} slots, {} restarts\n", job.name(), job.id(),
      v1::Job::Status_Name(job.status()), FormatMoment(job.submitted()),
      job.at_least_once() ? "at-least-once" : "exactly-once", job.slots(), job.restarts());
  if (!job.error().empty()) text += "\n" + job.error() + "\n";
  for (const v1::JobStats& part : job.parts()) {
    if (part.last_crash().empty() || !job.error().empty()) continue;
    text += fmt::format("\nLast crash on {}: {}\n", part.member(), part.last_crash());
  }
  std::string notes = FormatOmissions(job);
  for (const v1::StageStats& stage : job.stages()) {
    if (job.status() <= v1::Job::RUNNING && !stage.delay().empty())
      notes += fmt::format("The stage '{}' waits for {}\n", stage.name(), stage.delay());
    if (job.status() != v1::Job::RUNNING || stage.waits_for().empty()) continue;
    notes += fmt::format("Event time waits for {}. Both are settings of the stage '{}'.\n",
                         stage.waits_for(), stage.name());
  }
  text +=
      BacklogsOf(job) + StagesOf(job) + (job.status() <= v1::Job::RUNNING ? WorkersOf(job) : "");
  if (!job.dead_letters().empty()) text += "\n" + FormatDeadLetters(job.dead_letters());
  Print(text + (notes.empty() ? "" : "\n" + notes));
}

void ShowLogs(Client& client, const std::string& job, bool follow) {
  v1::LogsRequest request;
  request.set_job(ValidUtf8(job));
  request.set_follow(follow);
  client.ReadLogs(request, [](const v1::Items& lines) {
    Print(fmt::format("{}\n", fmt::join(lines.values(), "\n")));
    return true;
  });
}

void Profile(Client& client, const v1::ProfileRequest& request) {
  client.Profile(request, [](const v1::Chunk& chunk) {
    Print(chunk.data());
    return true;
  });
}

void Control(Client& client, const std::string& job, v1::ControlRequest::Action action) {
  const std::string id = client.Control(job, action).id();
  ProgressBar progress;
  if (action == v1::ControlRequest::DRAIN) AwaitJob(client, id, Until::kEnded, progress);
  if (action == v1::ControlRequest::RESUME || action == v1::ControlRequest::RESTART) {
    AwaitJob(client, id, Until::kRunning, progress);
  }
}

}  // namespace headrace::internal
