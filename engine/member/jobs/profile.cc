#include "member/jobs/profile.h"

#include <unistd.h>

#include <set>
#include <vector>

#include "fmt/format.h"
#include "format/scalar_text.h"
#include "platform/child_process.h"
#include "platform/descriptor.h"
#include "platform/machine.h"
#include "platform/text.h"

namespace headrace::internal {
namespace {

constexpr double kLongestProfileSeconds = 600;

std::string FusedNames(const v1::Job& job, int head) {
  std::string names = job.stages(head).name();
  for (int i = head + 1; i < job.stages_size() && job.graph().stages(i).kind() == "fused"; ++i)
    names += " + " + job.stages(i).name();
  return names;
}

// STAGE=PID,PID for each stage. A fused function runs in the workers of the stage before it.
absl::StatusOr<std::vector<std::string>> WorkersToProfile(const v1::Job& job,
                                                          const std::string& member,
                                                          const std::string& wanted) {
  std::vector<std::string> stages;
  std::set<std::string> elsewhere;
  std::vector<std::string> names;
  for (int i = 0, head = 0; i < job.stages_size(); ++i) {
    if (job.graph().stages(i).kind() != "fused") head = i;
    const v1::StageStats& stage = job.stages(head);
    if (stage.workers().empty()) continue;
    names.push_back(job.stages(i).name());
    if (wanted.empty() ? head != i : names.back() != wanted) continue;
    std::vector<int64_t> pids;
    for (const v1::WorkerStats& worker : stage.workers()) {
      if (worker.member() != member) elsewhere.insert(worker.member());
      if (worker.member() == member && worker.pid() != 0) pids.push_back(worker.pid());
    }
    if (!pids.empty())
      stages.push_back(fmt::format("{}={}", FusedNames(job, head), fmt::join(pids, ",")));
  }
  if (!stages.empty()) return stages;
  if (!elsewhere.empty()) {
    return absl::FailedPreconditionError(
        fmt::format("the workers of job '{}' are not on this member: ask {} with --target",
                    job.name(), fmt::join(elsewhere, " or ")));
  }
  if (names.empty() || wanted.empty())
    return absl::FailedPreconditionError(fmt::format("job '{}' runs no Python", job.name()));
  return absl::InvalidArgumentError(fmt::format("job '{}' has no Python stage {}, only {}",
                                                job.name(), QuoteJson(Shorten(wanted)),
                                                fmt::join(names, ", ")));
}

absl::StatusOr<std::string> ReadAll(const Descriptor& file) {
  lseek(file.number(), 0, SEEK_SET);
  return file.ReadToEnd();
}

}  // namespace

absl::StatusOr<std::string> ProfileWorkers(const v1::Job& job, const std::string& member,
                                           const v1::ProfileRequest& request,
                                           const std::function<bool()>& is_abandoned) {
  const bool is_brief = request.seconds() > 0 && request.seconds() <= kLongestProfileSeconds;
  if (!is_brief || (request.format() != "text" && request.format() != "speedscope")) {
    return absl::InvalidArgumentError(
        fmt::format("a profile takes up to {} seconds, and its format is text or speedscope",
                    kLongestProfileSeconds));
  }
  if (job.status() != v1::Job::RUNNING) {
    return absl::FailedPreconditionError(
        fmt::format("job '{}' is {}, and only a running job can be profiled", job.name(),
                    v1::Job::Status_Name(job.status())));
  }
  ASSIGN_OR_RETURN(const auto stages, WorkersToProfile(job, member, request.stage()));
  ASSIGN_OR_RETURN(const Descriptor report, Descriptor::InMemory("headrace-profile"));
  ASSIGN_OR_RETURN(const Descriptor errors, Descriptor::InMemory("headrace-profile-errors"));
  const std::string python = EnvironmentVariable("HEADRACE_PYTHON");
  Command command{
      .arguments = {python.empty() ? HEADRACE_SYSTEM_PYTHON : python, "-ESs",
                    LibexecDirectory() / "stage_profile.py", "--seconds",
                    fmt::to_string(request.seconds()), "--format", request.format(), "--"},
      .descriptors = {{STDOUT_FILENO, report.number()}, {STDERR_FILENO, errors.number()}}};
  command.arguments.insert(command.arguments.end(), stages.begin(), stages.end());
  ASSIGN_OR_RETURN(const auto profiler, ChildProcess::Start(command));
  while (!is_abandoned()) {
    const std::optional<Exit> exit = profiler->Wait(std::chrono::milliseconds(100));
    if (!exit) continue;
    if (exit->ok()) return ReadAll(report);
    ASSIGN_OR_RETURN(const std::string cause, ReadAll(errors));
    return absl::FailedPreconditionError(cause.empty() ? "the profiler " + exit->Describe()
                                                       : ValidUtf8(Trim(cause)));
  }
  return absl::CancelledError("the client hung up");
}

}  // namespace headrace::internal
