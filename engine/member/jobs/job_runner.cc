#include "member/jobs/job_runner.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "fmt/format.h"
#include "member/data/bundles.h"
#include "member/data/log_records.h"
#include "member/jobs/job_folder.h"
#include "member/jobs/secrets.h"
#include "platform/machine.h"
#include "platform/periodic.h"
#include "platform/text.h"
#include "protocol/archive.h"
#include "protocol/conversions.h"
#include "protocol/job_environment.h"
#include "spdlog/spdlog.h"

namespace headrace::internal {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr Duration kStopPatience = 15s;

// A job commits twice as it starts. One that dies on the same item each time may commit a few
// times more on its way there, and does so within moments if other items trickle in.
bool GotSomewhere(const v1::JobStats& stats) {
  return (stats.commits() > 2 && stats.uptime_seconds() > 0.4) || stats.uptime_seconds() > 30;
}

std::string WayOn(const JobRecord& job) {
  return fmt::format(
      "Its state is kept. Once the cause is gone, `headrace resume {0}`. To go on with other code "
      "or settings, such as a sink for dead letters, submit that with `--replace {0}`, or with `-s "
      "NAME` after `headrace save-snapshot -C {0} NAME`.",
      job.id);
}

}  // namespace

JobRunner::JobRunner(Resources& resources, const JobRecord& job)
    : resources_(resources),
      job_(job),
      folder_(resources.options.home / "jobs" / job.id),
      intent_(job.intent),
      slot_stats_(resources.catalog.StatsOf(job.id, resources.options.name).slot_stats()),
      thread_([this] {
        Run();
        LeaveSlots();
        done_ = true;
        resources_.store->changes().Notify();
      }) {}

void JobRunner::Obey(const v1::Intent& intent) {
  const std::lock_guard lock(mutex_);
  intent_ = intent;
  PassOnOrders();
}

void JobRunner::Stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  PassOnOrders();
}

void JobRunner::PassOnOrders() {
  changed_.notify_all();
  if (!attempt_ || !assignment_) return;
  v1::Orders orders;
  orders.set_job_id(job_.id);
  *orders.mutable_spec() = job_.spec();
  orders.set_clustered(resources_.store->clustered());
  for (const uint32_t slot : assignment_->slots()) orders.add_slots(slot);
  orders.set_drain(intent_.drain());
  orders.set_hold(intent_.hold_until() > ToMilliseconds(SystemTime()));
  orders.set_stop(stopping_);
  orders.set_max_record_bytes(resources_.store->max_record_bytes());
  *orders.mutable_letter_orders() = intent_.letter_orders();
  attempt_->SetOrders(orders);
}

std::shared_ptr<Attempt> JobRunner::attempt() {
  const std::lock_guard lock(mutex_);
  return attempt_;
}

v1::JobStats JobRunner::stats() {
  const std::lock_guard lock(mutex_);
  v1::JobStats stats = attempt_ ? attempt_->stats() : v1::JobStats();
  // A process that has yet to commit knows less than the one before it.
  if (stats.slot_stats().empty()) *stats.mutable_slot_stats() = slot_stats_;
  stats.set_member(resources_.options.name);
  stats.set_generation(generation());
  stats.set_restarts(restarts_);
  stats.set_last_crash(last_crash_);
  return stats;
}

bool JobRunner::Pause(Duration time) {
  std::unique_lock lock(mutex_);
  return !changed_.wait_for(lock, time, [this] { return stopping_.load(); });
}

bool JobRunner::AwaitSlots() {
  while (!assignment_) {
    absl::StatusOr<std::unique_ptr<Assignment>> joined = resources_.store->Join(job_.id);
    if (!joined.ok() && !Pause(1s)) return false;
    const std::lock_guard lock(mutex_);
    if (joined.ok()) assignment_ = *std::move(joined);
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return stopping_ || !assignment_->slots().empty(); });
  return !stopping_;
}

void JobRunner::LeaveSlots() {
  std::unique_lock lock(mutex_);
  const std::unique_ptr<Assignment> leaving = std::move(assignment_);
  lock.unlock();
}

void JobRunner::Run() {
  const bool clustered = resources_.store->clustered();
  Duration absence{0};
  for (CrashPolicy policy; AwaitSlots();) {
    const Ending ending = RunAttempt();
    if (ending.status) {
      End(*ending.status, ending.cause);
      return;
    }
    if (stopping_) break;
    if (ending.out_of_resources && !resources_.options.temporary) {
      // Not the job's fault. Each return to a cluster's group disturbs the other members.
      absence = clustered ? std::clamp<Duration>(2 * absence, 10s, 5min)
                          : std::clamp<Duration>(2 * absence, 500ms, 10s);
      if (clustered) {
        LeaveSlots();
        attempt()->SetOrders({});
      }
      AppendOutput(*resources_.store, job_.id,
                   fmt::format("The job cannot run on {} for now: {}", resources_.options.name,
                               ending.cause));
      NoteCrash(ending.cause, absence);
      continue;
    }
    absence = {};
    const std::optional<Duration> pause = policy.After(ending.crash);
    if (!pause) {
      End(v1::Job::FAILED, fmt::format("{}\nJob '{}' crashed {} times in a row.", ending.cause,
                                       job_.spec().name(), policy.in_a_row()));
      return;
    }
    NoteCrash(ending.cause, *pause);
  }
  ShareStats();
}

void JobRunner::NoteCrash(const std::string& cause, Duration pause) {
  spdlog::warn("job {} starts again in {} ms: {}", job_.spec().name(), pause.count(),
               cause.substr(0, cause.find('\n')));
  {
    const std::lock_guard lock(mutex_);
    ++restarts_;
    last_crash_ = ValidUtf8(cause);
  }
  Pause(pause);
}

JobRunner::Ending JobRunner::RunAttempt() {
  auto pipe = Descriptor::Pipe();
  if (!pipe.ok()) return {.cause = MessageOf(pipe.status())};
  OutputPump output(resources_, job_.id, std::move(pipe->first));
  const auto attempt = std::make_shared<Attempt>(resources_, job_);
  {
    const v1::JobStats before = stats();
    const std::lock_guard lock(mutex_);
    slot_stats_ = before.slot_stats();
    attempt_ = attempt;
    PassOnOrders();
  }
  const absl::StatusOr<Exit> exit = RunProcess(*attempt, std::move(pipe->second), output);
  attempt->Close();
  for (; !RemoveJobFolder(folder_); output.Pump(10ms)) keepers_.Tend(KeeperWatch::Awaited::kToEnd);
  keepers_.Tend(KeeperWatch::Awaited::kNot);
  output.Finish();

  // A cluster waits for Kafka however long it takes, so its failures never count against a job.
  const bool clustered = resources_.store->clustered();
  if (!exit.ok()) {
    Ending ending{.cause = MessageOf(exit.status()),
                  .out_of_resources = absl::IsResourceExhausted(exit.status())};
    if (absl::IsInvalidArgument(exit.status())) ending.status = v1::Job::FAILED;
    ending.crash.got_somewhere = clustered && absl::IsUnavailable(exit.status());
    return ending;
  }
  const std::optional<v1::JobReport> verdict = attempt->verdict();
  if (!verdict) {
    const std::string how = "the job's process " + exit->Describe();
    const std::string last_lines = output.LastLines();
    if (!stopping_) output.Say("Restarting from the last commit: " + how);
    return {.cause = last_lines.empty() ? how : how + ". Its last output:\n" + last_lines,
            .crash = {exit->signal == SIGKILL, GotSomewhere(attempt->stats())}};
  }
  const std::string error = output.redactor().Hide(verdict->error());
  if (verdict->event() == v1::JobReport::INTERRUPTED) {
    return {.cause = error,
            .crash = {.got_somewhere = clustered || GotSomewhere(attempt->stats())},
            .out_of_resources = verdict->out_of_resources()};
  }
  return {verdict->event() == v1::JobReport::COMPLETED ? v1::Job::COMPLETED : v1::Job::FAILED,
          error};
}

absl::StatusOr<Exit> JobRunner::RunProcess(Attempt& attempt, Descriptor pipe, OutputPump& output) {
  while (!RemoveJobFolder(folder_)) {
    keepers_.Tend(KeeperWatch::Awaited::kToEnd);
    if (!Pause(20ms)) return absl::CancelledError("stopped");
  }
  const absl::Status unpacked = ExtractBundle(*resources_.store, job_.spec().bundle(), folder_);
  if (absl::IsResourceExhausted(unpacked)) {
    return absl::ResourceExhaustedError(
        fmt::format("{}, while unpacking the job into {}", MessageOf(unpacked), folder_.string()));
  }
  RETURN_IF_ERROR(unpacked);
  if (IsFirstStart())
    RETURN_IF_ERROR(Descriptor::Open(folder_ / kSubmittingFile, O_WRONLY | O_CREAT).status());
  std::error_code absent;
  const std::filesystem::path submitters = job_.spec().working_directory();
  Command command{
      .arguments = {ProgramOfBundle(folder_)},
      .directory = std::filesystem::is_directory(submitters, absent) ? submitters : folder_,
      .environment = {{kSocketVariable, resources_.options.home / kSocketFile},
                      {kAttemptVariable, attempt.id()},
                      {kFolderVariable, folder_},
                      {kFailureVariable, ""},
                      {kStreamsVariable, resources_.options.temporary ? "1" : ""},
                      {kMemberVariable, std::to_string(getpid())},
                      {"HEADRACE_LIBEXEC", LibexecDirectory()}},
      .descriptors = {{STDOUT_FILENO, pipe.number()}, {STDERR_FILENO, pipe.number()}}};
  if (resources_.options.temporary)
    command.descriptors.insert({{kPassedInput, STDIN_FILENO}, {kPassedOutput, STDOUT_FILENO}});
  ASSIGN_OR_RETURN(auto secrets, FindSecrets(job_.spec(), resources_.options));
  for (const auto& [name, value] : secrets) output.redactor().Add(name, value);
  command.environment.merge(secrets);
  for (const std::string& argument : job_.spec().arguments()) command.arguments.push_back(argument);
  ASSIGN_OR_RETURN(const auto process, ChildProcess::Start(command));
  pipe = {};

  std::optional<Periodic> sharing;
  if (resources_.store->clustered()) {
    sharing.emplace(1s, [&] {
      ShareStats();
      attempt.TendShuffleLogs().IgnoreError();  // The next round tries again.
    });
  }
  for (auto deadline = SteadyClock::now() + kStopPatience;; output.Pump(100ms)) {
    if (const std::optional<Exit> exit = process->Wait(0ms)) return *exit;
    keepers_.Tend(stopping_ || attempt.verdict() ? KeeperWatch::Awaited::kToEnd
                  : attempt.running()            ? KeeperWatch::Awaited::kNot
                                                 : KeeperWatch::Awaited::kToSetUp);
    if (!stopping_) deadline = SteadyClock::now() + kStopPatience;
    if (SteadyClock::now() > deadline) process->Signal(SIGKILL);
  }
}

bool JobRunner::IsFirstStart() const {
  // In a cluster, a member may get its first slot long after the submission.
  constexpr Duration kRecently = 30s;
  const Timestamp submitted{Duration(job_.submission.submitted())};
  return restarts_ == 0 && generation() == 0 && submitted >= resources_.started &&
         (!resources_.store->clustered() || SystemTime() - submitted < kRecently);
}

void JobRunner::ShareStats() {
  if (attempt()) resources_.catalog.SetStats(job_.id, stats()).IgnoreError();
}

void JobRunner::End(v1::Job::Status status, const std::string& error) {
  ShareStats();
  // The first member to see a failure reports it, and a job that was stopped did not fail.
  const absl::StatusOr<JobRecord> now = resources_.catalog.Find(job_.id);
  if (!now.ok() || (status == v1::Job::FAILED && !now->should_run())) return;
  v1::Outcome outcome;
  outcome.set_generation(generation());
  outcome.set_status(status);
  outcome.set_time(ToMilliseconds(SystemTime()));
  outcome.set_error(ValidUtf8(Shorten(error, size_t{64} << 10)));
  if (status == v1::Job::FAILED && !resources_.options.temporary && !job_.spec().trial())
    *outcome.mutable_error() += "\n" + WayOn(job_);
  if (!error.empty()) AppendOutput(*resources_.store, job_.id, outcome.error());
  if (status == v1::Job::FAILED) {
    spdlog::error("job {0} ({1}) is FAILED: see `headrace status {1}`", job_.spec().name(),
                  job_.id);
  } else {
    spdlog::info("job {} ({}) is COMPLETED", job_.spec().name(), job_.id);
  }
  const absl::Status written = resources_.catalog.SetOutcome(job_.id, outcome);
  if (written.ok()) return;
  spdlog::error("cannot record the end of job {}: {}", job_.id, MessageOf(written));
  Pause(1s);
}

}  // namespace headrace::internal
