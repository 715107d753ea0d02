#include "runtime/stage.h"

#include <algorithm>
#include <iterator>

#include "columns/combiner.h"
#include "format/failure_text.h"
#include "format/state_changes.h"
#include "format/value_type.h"
#include "platform/text.h"
#include "runtime/dead_letter.h"

namespace headrace::internal {
namespace {

using Kind = Signal::Kind;
using SteadyClock = std::chrono::steady_clock;

// Time that this thread has already charged to a stage, so that a stage is not charged for those
// fused after it.
thread_local SteadyClock::duration charged_time{};

constexpr size_t kFrameBytes = 4096;  // What a record holds besides its item.

uint64_t ItemsIn(Batch& batch) {
  if (!Totals::IsTheirType(batch.type().name)) return batch.size();
  const Totals totals(batch);
  uint64_t items = 0;
  for (size_t row = 0; row < batch.size(); ++row) items += totals.items(row);
  return items;
}

}  // namespace

Stage::Stage(Services& services, NodeId node, size_t instance, TaskId task)
    : services_(services),
      id_(node),
      node_(services.topology.plan().nodes[node]),
      info_{node_,
            services.options.job_id,
            services.options.job_name,
            instance,
            services.topology.Label(node, instance),
            services.topology.plan().HasOutput(node, Port::kDeadLetters),
            services.options.threads == 0,
            services.options.max_record_bytes - kFrameBytes},
      task_(task),
      key_prefix_(StatePrefix(node_.name, Scope::kKey)),
      metrics_(services.metrics.stages[node]),
      state_store_(services, node, instance) {
  Run([&] { operator_ = node_.make(*this); });
  async_ = dynamic_cast<AsyncOperator*>(operator_.get());
  ++metrics_.instances;
}

Stage::~Stage() {
  --metrics_.instances;
  NoteSplitTime(Signal{Kind::kEnd});
}

template <typename Function>
void Stage::Run(Function function) {
  const SteadyClock::time_point start = SteadyClock::now() - charged_time;
  try {
    function();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    Fail(error.what(), ".");
  }
  const SteadyClock::duration spent = SteadyClock::now() - charged_time - start;
  charged_time += spent;
  metrics_.busy_ns += spent.count();
  if (!dead_letters_.empty()) {
    Emit(BatchOf(std::exchange(dead_letters_, {})), Port::kDeadLetters);
  }
}

void Stage::Fail(std::string_view cause, std::string_view detail) const {
  throw StatusError{absl::AbortedError(
      StageFailure(cause, services_.options.job_name, node_.shown_name(), detail))};
}

void Stage::Restore(Scope scope, std::string_view rest, std::string_view value) {
  try {
    if (scope == Scope::kKey) {
      node_.has_table ? table().Restore(rest, value) : operator_->Restore(rest, value);
    } else if (scope == Scope::kPart) {
      table().RestorePart(rest, value);
    } else if (scope == Scope::kInstance) {
      operator_->RestoreOwn(value);
    } else {
      const std::string_view label = TakeString(rest);
      operator_->RestoreLabelled(scope, label, rest, value);
    }
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    Fail(error.what(), " while restoring its state.");
  }
}

void Stage::SaveManyTimers(std::string& changes) {
  table().SaveManyTimers(*this);
  changes += std::exchange(uncommitted_.changes, {});
}

void Stage::Open() {
  NoteSplitTime(std::nullopt);
  Run([&] { operator_->Open(); });
  for (BatchPtr& batch : std::exchange(preloaded_, {})) Send(std::move(batch));
}

bool Stage::OutputsHaveRoom() const {
  return std::ranges::all_of(outputs_, [](const auto& output) { return output.second->HasRoom(); });
}

bool Stage::HasRoom() const {
  return held_.empty() && (async_ == nullptr || async_->HasRoom()) && OutputsHaveRoom();
}

void Stage::Send(BatchPtr batch) {
  // A stage that is fused before this one sends what it has, room or not.
  while (!held_.empty()) WorkOnSignals();
  NoteSplitTime(std::nullopt);
  metrics_.items_in += ItemsIn(*batch);
  if (async_ != nullptr) unanswered_.emplace_back();
  Run([&] { operator_->Push(std::move(batch)); });
}

void Stage::NoteEnd(bool has_emitted) {
  end_noted_ = true;
  if (!services_.has_dead_letters) return;
  PutChange(StatePrefix("", Scope::kEnded), Encode(StageEnd{node_.name, info_.label, has_emitted}),
            "", uncommitted_.changes);
}

void Stage::Send(Signal signal) {
  if (signal.kind == Kind::kEnd && !end_noted_) NoteEnd(/*has_emitted=*/false);
  if (unanswered_.empty()) {
    Handle(signal);
    return;
  }
  if (signal.kind == Kind::kBarrier) async_->Fence();
  if (signal.kind == Kind::kEnd) async_->Flush();
  const std::optional<Signal>& last = unanswered_.back();
  if (signal.kind == Kind::kWatermark && last && last->kind == signal.kind) unanswered_.pop_back();
  unanswered_.emplace_back(signal);
}

Stage::Reading Stage::Read(size_t max_items, const std::function<void()>& before_items) {
  Reading reading;
  Run([&] {
    auto [batch, state] = static_cast<SourceOperator&>(*operator_).Read(max_items);
    reading = {state, BatchSizer::SizeOf(*batch)};
    if (reading.size.items > 0) before_items();
    Emit(std::move(batch));
  });
  return reading;
}

bool Stage::Tend(Timestamp now) {
  bool worked = wake_time_ <= now;
  if (worked) {
    wake_time_ = Scheduler::kWhenWoken;
    Run([&] { operator_->Wake(); });
  }
  while (!unanswered_.empty()) {
    if (const std::optional<Signal> signal = unanswered_.front()) {
      Handle(*signal);
    } else {
      bool emitted = false;
      if (OutputsHaveRoom()) Run([&] { emitted = async_->EmitNext(); });
      if (!emitted) break;
    }
    unanswered_.pop_front();
    worked = true;
  }
  // Only at the end is it certain that no batch waits here ahead of the commit that makes room.
  if (!held_.empty() && OutputsHaveRoom() &&
      !(held_.front().kind == Kind::kEnd && !awaits_commit_ && services_.overfull())) {
    worked |= WorkOnSignals();
  }
  CountTimeFull();
  return worked;
}

void Stage::CountTimeFull() {
  const bool full = !HasRoom();
  if (!full && !full_since_) return;
  const SteadyClock::time_point now = SteadyClock::now();
  metrics_.full_ns += (now - full_since_.value_or(now)).count() / metrics_.instances;
  full_since_ = full ? std::optional(now) : std::nullopt;
}

void Stage::Handle(Signal signal) {
  if (signal.kind == Kind::kBarrier) {
    JoinCut();
    return;
  }
  const bool busy = !held_.empty();
  if (busy && signal.kind == Kind::kWatermark && held_.back().kind == signal.kind) held_.pop_back();
  held_.push_back(signal);
  if (!busy) WorkOnSignals();
}

// Takes one step, and returns whether that got anywhere.
bool Stage::WorkOnSignals() {
  const Signal signal = held_.front();
  auto due = Operator::Due::kDone;
  is_ending_ = signal.kind == Kind::kEnd;
  Run([&] {
    due = operator_->EmitDue(signal);
    if (due == Operator::Due::kDone) operator_->Advance(signal);
  });
  is_ending_ = false;
  if (due == Operator::Due::kMore) return true;
  if (due == Operator::Due::kAfterCommit) {
    if (!std::exchange(awaits_commit_, true)) services_.cuts.Hurry();
    return false;
  }
  held_.pop_front();
  if (signal.kind == Kind::kEnd) {
    // Only now, so that dead letters from the operator's last call go before it.
    for (const auto& [port, channel] : outputs_) channel->Send(signal);
    ended_ = true;
    services_.cuts.Hurry();
  }
  return true;
}

// Without a signal, there are items.
void Stage::NoteSplitTime(std::optional<Signal> signal) {
  if (node_.saved_time != Node::SavedTime::kOfSplit) return;
  const std::lock_guard lock(metrics_.mutex);
  SplitTime& split = metrics_.split_times[info_.label];
  if (!signal || signal->kind == Kind::kWatermark) {
    split.moved = SteadyClock::now();
    if (signal) split.watermark = signal->time;
  } else if (signal->kind == Kind::kEnd) {
    metrics_.split_times.erase(info_.label);
  } else {
    split.idle = signal->kind == Kind::kIdle;
  }
}

void Stage::JoinCut() {
  Run([&] { operator_->Save(*this); });
  for (const auto& [port, channel] : outputs_) channel->Send(Signal{Kind::kBarrier});
  std::optional<LetterGroups> groups = letters_.Save(uncommitted_.changes);
  services_.cuts.Add([&](Cut& cut) {
    if (groups) cut.figures.letters[{id_, info_.label}] = *std::move(groups);
    if (bookmark_) cut.figures.bookmarks[{id_, info_.label}] = *std::exchange(bookmark_, {});
    cut.commit.changes += uncommitted_.changes;
    std::ranges::move(uncommitted_.writes, std::back_inserter(cut.commit.writes));
    std::ranges::move(after_commit_, std::back_inserter(cut.after_commit));
    cut.held_bytes += std::exchange(held_bytes_, 0);
    if (!ended_) cut.unfinished.insert(id_);
  });
  uncommitted_ = {};
  after_commit_.clear();
}

void Stage::Emit(BatchPtr batch, Port port) {
  if (batch->size() == 0) return;
  if (port == Port::kMain && std::exchange(is_ending_, false)) NoteEnd(/*has_emitted=*/true);
  if (port == Port::kMain) metrics_.items_out += batch->size();
  if (port == Port::kLate) metrics_.late += batch->size();
  Channel* last = nullptr;
  for (const auto& [output_port, channel] : outputs_) {
    if (output_port != port) continue;
    if (last != nullptr) last->Send(batch->Clone());
    last = channel;
  }
  if (last != nullptr) last->Send(std::move(batch));
}

void Stage::Forward(Signal signal) {
  NoteSplitTime(signal);
  if (signal.kind == Kind::kEnd) return;  // See WorkOnSignals.
  if (signal.kind == Kind::kWatermark) {
    if (!node_.stamped) return;
    metrics_.watermark = signal.time;
  }
  for (const auto& [port, channel] : outputs_) {
    if (port == Port::kMain) channel->Send(signal);
  }
}

void Stage::Reject(std::string_view item, std::string_view error) {
  MakeLetter(item, error, std::nullopt);
}

void Stage::RejectForNow(std::string_view item, std::string_view error, Replayable replayable) {
  MakeLetter(item, error, std::move(replayable));
}

void Stage::MakeLetter(std::string_view item, std::string_view error,
                       std::optional<Replayable> replayable) {
  if (!info_.keeps_dead_letters) Fail(error, OnItem(item));
  CountHeld(
      letters_.Keep(item, error, std::move(replayable), Now(), services_.letter_orders.newest()));
  constexpr size_t kRecent = 10;
  dead_letters_.push_back(DeadLetter(item, error, node_.shown_name(), info_.max_item_bytes / 2));
  ++metrics_.dead_letters;
  const std::lock_guard lock(metrics_.mutex);
  metrics_.recent_dead_letters.emplace_back(Shorten(item), Shorten(error, 2000));
  if (metrics_.recent_dead_letters.size() > kRecent) metrics_.recent_dead_letters.pop_front();
}

void Stage::RejectRow(const Batch& batch, size_t row, std::string_view error) {
  // Making a column changes only the form of its items.
  const bool own_way = node_.describe && &batch.type() == node_.inputs[0].type;
  MakeLetter(
      own_way ? node_.describe(const_cast<Batch&>(batch).column(), row) : batch.Describe(row),
      error, TakesType(node_, batch.type()) ? std::optional(batch.ForReplay(row)) : std::nullopt);
}

std::function<void()> Stage::Waker() {
  return [scheduler = services_.scheduler, task = task_] { scheduler->Wake(task); };
}

void Stage::ReportProgress(uint64_t done, uint64_t total) {
  const std::lock_guard lock(metrics_.mutex);
  metrics_.progress[info_.instance] = {done, total};
}

void Stage::ReportDelay(std::string delay) {
  const std::lock_guard lock(metrics_.mutex);
  metrics_.delay = std::move(delay);
}

void Stage::CountHeld(size_t bytes) {
  held_bytes_ += bytes;
  services_.cuts.Buffer(bytes);
}

void Stage::Publish(LogWrite write) {
  if (services_.options.at_least_once) {
    OrThrow(services_.store.Append(std::move(write)));
    return;
  }
  CountHeld(write.batch.data.size());

  // Stores pay by the entry, so small batches are joined.
  constexpr size_t kJoinBelowBytes = size_t{128} << 10;
  if (!uncommitted_.writes.empty() && uncommitted_.writes.back().json == write.json) {
    EncodedBatch& last = uncommitted_.writes.back().batch;
    if (last.data.size() + write.batch.data.size() < kJoinBelowBytes) {
      last.data += write.batch.data;
      for (size_t i = 0; i < write.batch.count; ++i) {
        last.times.Add(last.count++, write.batch.times[i]);
      }
      return;
    }
  }
  uncommitted_.writes.push_back(std::move(write));
}

void Stage::Put(std::string_view key, MaybeValue value) {
  PutChange(key_prefix_, key, value, uncommitted_.changes);
}

void Stage::PutOwn(std::string_view value) {
  PutChange(StatePrefix(node_.name, Scope::kInstance), info_.label, value, uncommitted_.changes);
}

void Stage::PutLabelled(Scope scope, std::string_view label, std::string_view key,
                        MaybeValue value) {
  std::string prefix = StatePrefix(node_.name, scope);
  PutString(label, prefix);
  PutChange(prefix, key, value, uncommitted_.changes);
}

void Stage::AfterCommit(std::function<void()> action) {
  after_commit_.emplace_back([this, action = std::move(action)] {
    try {
      action();
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      Fail(error.what(), ".");
    }
  });
}

}  // namespace headrace::internal
