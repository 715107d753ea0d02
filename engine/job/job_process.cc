#include "job/job_process.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <utility>

#include "fmt/format.h"
#include "job/job_stats.h"
#include "job/slot_runner.h"
#include "platform/changes.h"

namespace headrace::internal {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr Duration kStatsPeriod = 500ms;
constexpr Duration kSplitsPeriod = 3s;
// How long a stop waits for its last commit, behind a slow handler for one.
constexpr Duration kStopPatience = 3s;

class JobProcess {
 public:
  JobProcess(const Plan& plan, MemberLink& member, const std::filesystem::path& stage_files)
      : plan_(plan),
        member_(member),
        stage_files_(stage_files),
        metrics_(plan.nodes.size()),
        pools_(plan, stage_files) {}

  void Run() {
    std::jthread listener([this](const std::stop_token& done) { Listen(done); });
    Periodic reporter(kStatsPeriod, [this] { Report(v1::JobReport::STATS); });
    while (orders().job_id().empty()) changes_.Wait(seen_, 1s);

    absl::StatusOr<Splits> first_splits = pools_.AwaitReady(orders().spec().name());
    absl::Status status = first_splits.status();
    pools_ready_ = true;
    if (status.ok()) {
      splits_ = *std::move(first_splits);
      const Periodic finder(kSplitsPeriod, [this] { FindSplits(); });
      status = RunSlots();
    }
    if (status.ok() && completed_ && plan_.on_completion && !orders().spec().trial())
      status = Catching(plan_.on_completion);

    reporter.Stop();
    if (status.ok() || absl::IsCancelled(status)) {
      Report(completed_ ? v1::JobReport::COMPLETED : v1::JobReport::STATS);
    } else {
      Report(absl::IsUnavailable(status) || absl::IsResourceExhausted(status)
                 ? v1::JobReport::INTERRUPTED
                 : v1::JobReport::FAILED,
             status);
    }
    runners_.clear();
  }

 private:
  void Listen(const std::stop_token& done) {
    const std::stop_callback hang_up(done, [this] { member_.StopFollowing(); });
    member_.FollowOrders([this](v1::Orders orders) {
      if (orders.stop() && !pools_ready_) pools_.Close();
      const std::lock_guard lock(mutex_);
      orders_ = std::move(orders);
      changes_.Notify();
    });
    // Nothing can be committed any more. The stages' keepers see this and clean up.
    if (!done.stop_requested()) _exit(1);
  }

  v1::Orders orders() {
    const std::lock_guard lock(mutex_);
    return orders_;
  }

  void FindSplits() {
    for (NodeId id = 0; id < plan_.nodes.size(); ++id) {
      const Node& node = plan_.nodes[id];
      std::vector<std::string> found;
      if (node.find_splits) Catching([&] { found = node.find_splits(); }).IgnoreError();
      if (node.ask_splits && !node.bounded)
        Catching([&] { found = node.ask_splits(*pools_.Find(id), 1s); }).IgnoreError();
      const std::lock_guard lock(mutex_);
      if (found.empty() || found == (splits_.contains(id) ? splits_[id] : node.splits)) continue;
      fmt::print(stderr, "The source '{}' now has {} splits.\n", node.name, found.size());
      splits_[id] = std::move(found);
      changes_.Notify();
    }
  }

  Splits splits() {
    const std::lock_guard lock(mutex_);
    return splits_;
  }

  absl::Status RunSlots() {
    bool announced = false;
    std::optional<SteadyClock::time_point> stop_deadline;
    for (;; changes_.Wait(seen_, stop_deadline ? 50ms : 1h)) {
      const v1::Orders current = orders();
      Assign(current);
      bool all_running = !runners_.empty();
      bool all_stopped = true;
      for (auto& [slot, runner] : runners_) {
        const SlotRunner::State state = runner.state();
        RETURN_IF_ERROR(state.result.value_or(absl::OkStatus()));
        // Slot 0 completes only when all have.
        completed_ |= slot == 0 && state.completed;
        all_running &= state.running;
        all_stopped &= state.result.has_value();
      }
      if (all_running && !std::exchange(announced, true)) {
        unlink((stage_files_.parent_path() / kSubmittingFile).c_str());
        Report(v1::JobReport::RUNNING);
      }
      if (current.stop() && !stop_deadline) stop_deadline = SteadyClock::now() + kStopPatience;
      if (completed_ || (stop_deadline && (all_stopped || SteadyClock::now() > *stop_deadline))) {
        return absl::OkStatus();
      }
    }
  }

  void Assign(const v1::Orders& orders) {
    std::erase_if(runners_, [&](const auto& runner) {
      return std::ranges::count(orders.slots(), runner.first) == 0;
    });
    for (const uint32_t slot : orders.slots()) {
      const auto [runner, added] =
          runners_.try_emplace(slot, plan_, member_, metrics_, OptionsFor(orders, slot), orders,
                               [this] { changes_.Notify(); });
      if (added) continue;
      runner->second.Obey(orders);
      runner->second.Replan(splits());
    }
  }

  bool RunsHere(size_t slot) {
    const std::lock_guard lock(mutex_);
    return std::ranges::count(orders_.slots(), slot) > 0;
  }

  ExecutionOptions OptionsFor(const v1::Orders& orders, size_t slot) {
    const v1::JobSpec& spec = orders.spec();
    return {
        .job_id = orders.job_id(),
        .job_name = spec.name(),
        .slots = spec.slots(),
        .own_slot = orders.clustered() ? std::optional(slot) : std::nullopt,
        .runs_here = [this](size_t other) { return RunsHere(other); },
        .splits = splits(),
        .threads = UsableCpus(),
        .commit_interval = Duration(spec.commit_interval_ms()),
        .at_least_once = spec.at_least_once(),
        .from_snapshot = !spec.snapshot().empty(),
        .drop_state = {spec.drop_state().begin(), spec.drop_state().end()},
        .state_memory = spec.state_memory() > 0 ? spec.state_memory() : UsableMemory() / 4,
        .trial = spec.trial(),
        .replays = spec.replays(),
        .max_record_bytes = orders.max_record_bytes() > 0 ? orders.max_record_bytes() : SIZE_MAX,
        .pool_of = [this](NodeId stage) -> WorkerPool& { return *pools_.Find(stage); }};
  }

  void Report(v1::JobReport::Event event, const absl::Status& error = absl::OkStatus()) {
    v1::JobReport report;
    report.set_event(event);
    report.set_error(MessageOf(error));
    report.set_out_of_resources(absl::IsResourceExhausted(error));
    *report.mutable_stats() = GatherStats(plan_, metrics_, pools_);
    member_.Report(std::move(report)).IgnoreError();  // A member that is gone ends the process.
  }

  const Plan& plan_;
  MemberLink& member_;
  const std::filesystem::path stage_files_;
  JobMetrics metrics_;
  Pools pools_;
  std::atomic<bool> pools_ready_ = false;

  std::mutex mutex_;
  v1::Orders orders_;
  Splits splits_;
  Changes changes_;
  uint64_t seen_ = 0;

  std::map<uint32_t, SlotRunner> runners_;
  bool completed_ = false;
};

}  // namespace

void ServeMember(const Plan& plan, MemberLink& member, const std::filesystem::path& stage_files) {
  JobProcess(plan, member, stage_files).Run();
}

}  // namespace headrace::internal
