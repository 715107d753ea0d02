#include "runtime/execution.h"

#include <algorithm>
#include <utility>

#include "runtime/restore.h"
#include "runtime/task_graph.h"

namespace headrace::internal {

using SteadyClock = std::chrono::steady_clock;

Execution::Execution(const Plan& plan, JobStore& store, JobMetrics& metrics,
                     ExecutionOptions options)
    : services_{.options = std::move(options),
                .topology = Topology(plan, services_.options.slots, services_.options.own_slot,
                                     services_.options.splits),
                .store = store,
                .metrics = metrics},
      announced_(services_.reached.size()) {}

Execution::~Execution() {
  Abort();  // A stage may be waiting for a server.
  services_.scheduler->Stop();
}

absl::Status Execution::Restore() {
  RETURN_IF_ERROR(Catching([&] { graph_ = std::make_unique<TaskGraph>(services_); }));
  ASSIGN_OR_RETURN(manifest_, RestoreState(services_, *graph_));
  return absl::OkStatus();
}

absl::Status Execution::Start() {
  RETURN_IF_ERROR(Restore());
  RETURN_IF_ERROR(Catching([&] { graph_->Open(); }));
  services_.scheduler->Start(graph_->tasks().size(), services_.options.threads,
                             [this](TaskId task) { return Step(task); });
  RETURN_IF_ERROR(CommitOnce());
  services_.started = true;
  WakeEntryTasks();
  return absl::OkStatus();
}

Timestamp Execution::Step(TaskId task) {
  Timestamp next = Scheduler::kWhenWoken;
  if (services_.cuts.failed()) return next;
  const absl::Status status = Catching([&] { next = graph_->tasks()[task]->Step(); });
  if (!status.ok()) services_.cuts.Fail(status);
  return next;
}

absl::Status Execution::Run() {
  auto due = SteadyClock::now();
  for (bool last = false; !last && !completed();) {
    const Duration interval = services_.options.commit_interval;
    // A longer interval than the default asks for few commits. Otherwise each is followed by a
    // rest, which leaves time for the work, and for the brokers.
    auto rest = services_.options.own_slot ? 8 * store_time_ : store_time_ / 2;
    if (interval > kDefaultCommitInterval) rest = interval;
    if (!stopping_) services_.cuts.AwaitTurn(SteadyClock::now() + rest, due + interval);
    due = SteadyClock::now();
    services_.last_commit = last = stopping_;
    RETURN_IF_ERROR(CommitOnce());
  }
  // So that a stopped job's state has nothing left to publish. A sink's dead letters take a second.
  for (int more = 0; published_ && more < 2; ++more) RETURN_IF_ERROR(CommitOnce());
  return absl::OkStatus();
}

absl::Status Execution::CommitOnce() {
  const auto start = SteadyClock::now();
  services_.memory.BeginCut();
  const uint64_t heard = services_.letter_orders.newest();
  services_.cuts.Begin(graph_->cut_parties());
  WakeEntryTasks();
  if (services_.options.threads == 0) {
    services_.scheduler->RunUntil([this] { return services_.cuts.complete(); });
  }
  ASSIGN_OR_RETURN(Cut cut, services_.cuts.Await());
  if (services_.memory.TakeFull()) {
    ++services_.metrics.state_stalls;
    WakeAllTasks();
  }
  if (services_.memory.wants_commit()) services_.cuts.Hurry();

  size_t buffered = cut.held_bytes;
  for (const auto& [slot, records] : cut.shuffled) {
    for (const EncodedBatch& messages : records) buffered += messages.data.size();
  }
  cut.commit.changes += std::exchange(manifest_, {});
  const std::vector<size_t> milestones = MilestonesIn(cut);
  AddShuffleWrites(cut, milestones);

  const auto gathered = SteadyClock::now();
  // An empty commit is not written. A congested slot sends one only to ask whether it still is.
  if (!cut.commit.changes.empty() || !cut.commit.writes.empty() || services_.congested) {
    services_.metrics.commit_bytes += buffered + cut.commit.changes.size();
    ASSIGN_OR_RETURN(services_.congested, services_.store.Apply(std::move(cut.commit)));
    ++services_.metrics.commits;
    services_.metrics.commit_ns += (SteadyClock::now() - start).count();
  }
  cut.figures.last_order = std::min(cut.figures.last_order, heard);
  if (cut.figures.last_order == heard) services_.replays_first = false;
  ShowFigures(std::move(cut.figures));
  for (const auto& action : cut.after_commit) RETURN_IF_ERROR(Catching(action));

  store_time_ = SteadyClock::now() - gathered;
  published_ = !cut.after_commit.empty();
  if (services_.cuts.Release(buffered)) WakeAllTasks();
  for (const size_t milestone : milestones) {
    if (!services_.options.own_slot || cut.reached_elsewhere.contains(milestone)) {
      services_.reached[milestone] = true;
    }
  }
  WakeEntryTasks();
  return absl::OkStatus();
}

void Execution::ShowFigures(SlotFigures figures) {
  figures.committed = services_.options.clock();
  const std::lock_guard lock(services_.metrics.mutex);
  SlotFigures& shown = services_.metrics.slots[services_.options.own_slot.value_or(0)];
  if (!services_.started) shown = {};
  shown.Update(std::move(figures));
}

std::vector<size_t> Execution::MilestonesIn(const Cut& cut) const {
  const auto unfinished = [&](NodeId node) { return cut.unfinished.contains(node); };
  std::vector<size_t> reached;
  const std::vector<std::vector<NodeId>>& milestones = services_.topology.milestones();
  for (size_t i = 0; i < milestones.size(); ++i) {
    if (std::ranges::none_of(milestones[i], unfinished)) reached.push_back(i);
  }
  return reached;
}

void Execution::AddShuffleWrites(Cut& cut, const std::vector<size_t>& milestones) {
  const ExecutionOptions& options = services_.options;
  if (!options.own_slot) return;
  for (const size_t milestone : milestones) {
    if (announced_[milestone]) continue;
    announced_[milestone] = true;
    for (size_t slot = 0; slot < options.slots; ++slot) {
      if (slot == *options.own_slot) continue;
      AppendMessage({.kind = ShuffleMessage::Kind::kMilestone,
                     .to = milestone,
                     .from = *options.own_slot,
                     .data = {services_.topology.found_splits()}},
                    cut.shuffled[slot]);
    }
  }
  for (auto& [slot, records] : cut.shuffled) {
    for (EncodedBatch& messages : records) {
      messages.type = Wire<ShuffleMessage>::Name();
      cut.commit.writes.push_back({ShuffleLog(options.job_id, slot), std::move(messages)});
    }
  }
}

void Execution::WakeEntryTasks() {
  for (const TaskId task : graph_->entry_tasks()) services_.scheduler->Wake(task);
}

void Execution::WakeAllTasks() {
  for (TaskId task = 0; task < graph_->tasks().size(); ++task) services_.scheduler->Wake(task);
}

// Sources notice these flags when the next barrier wakes them.

void Execution::Stop() {
  services_.hold = true;
  stopping_ = true;
  services_.cuts.Hurry();
}

void Execution::Abort() { services_.cuts.Fail(absl::CancelledError("stopped without a commit")); }

void Execution::Drain() {
  if (!services_.drain.exchange(true)) services_.cuts.Hurry();
}

void Execution::Order(std::vector<LetterOrder> orders) {
  if (services_.letter_orders.Set(std::move(orders))) services_.cuts.Hurry();
}

void Execution::Hold(bool hold) { services_.hold = hold || stopping_; }

}  // namespace headrace::internal
