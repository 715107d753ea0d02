// One instance of a stage: an operator, and the edge between it and the runtime. This is where its
// exceptions are caught, its time is counted and its state is saved.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "operators/source_operator.h"
#include "runtime/batch_sizer.h"
#include "runtime/channel.h"
#include "runtime/letter_box.h"
#include "runtime/services.h"
#include "runtime/stage_store.h"

namespace headrace::internal {

// Methods that run the operator throw StatusError.
class Stage final : public Channel, private Host, private StateWriter {
 public:
  Stage(Services& services, NodeId node, size_t instance, TaskId task);
  ~Stage() override;

  NodeId node() const { return id_; }
  TaskId task() const { return task_; }
  LetterBox& letters() { return letters_; }
  // Whether its input has ended, if only before a restart. Others may have been told so.
  bool takes_no_replays() const { return end_noted_; }
  void RestoreEnd() { end_noted_ = true; }
  void set_replaying(bool replaying) { replaying_ = replaying; }
  void Connect(Port port, Channel& channel) { outputs_.emplace_back(port, &channel); }

  // `rest` is the key after its scope. For a table's value or part, it is the encoded key alone.
  void Restore(Scope scope, std::string_view rest, std::string_view value);
  // These two are for the restore of a node that has a table.
  StateTable& table() const { return state_store_.table(); }
  void SaveManyTimers(std::string& changes);
  // Input from a snapshot, which the stage takes as it opens.
  void Preload(BatchPtr batch) { preloaded_.push_back(std::move(batch)); }
  void Open();

  bool HasRoom() const override;
  void Send(BatchPtr batch) override;
  void Send(Signal signal) override;

  // For a source: reads one batch and passes it on.
  struct Reading {
    ReadState state = ReadState::kEnd;
    BatchSizer::Size size;
  };
  Reading Read(size_t max_items, const std::function<void()>& before_items);

  // Fires a timer that is due, and emits results that are ready. Returns whether it did either.
  bool Tend(Timestamp now);
  Timestamp wake_time() const { return wake_time_; }

 private:
  using Context::Emit;
  void Emit(BatchPtr batch, Port port) override;
  void Forward(Signal signal) override;
  void Reject(std::string_view item, std::string_view error) override;
  void RejectForNow(std::string_view item, std::string_view error, Replayable replayable) override;
  void RejectRow(const Batch& batch, size_t row, std::string_view error) override;
  const StageInfo& info() const override { return info_; }
  bool continued() const override { return services_.continued[id_]; }
  bool replaying() const override { return replaying_; }
  void ReportBookmark(std::string bookmark) override { bookmark_ = std::move(bookmark); }
  bool stopping() const override { return services_.last_commit; }
  bool aborted() const override { return services_.cuts.failed(); }
  void ReportDelay(std::string delay) override;
  Timestamp Now() const override { return services_.options.clock(); }
  void WakeAt(Timestamp time) override { wake_time_ = std::min(wake_time_, time); }
  std::function<void()> Waker() override;
  void ReportProgress(uint64_t done, uint64_t total) override;
  void ReportLost(uint64_t items) override { metrics_.lost += items; }
  void ReportLate(uint64_t items) override { metrics_.late += items; }
  void Publish(LogWrite write) override;
  void CountHeld(size_t bytes) override;
  void LimitBatches(size_t items) override { services_.batch_limits[id_] = items + 1; }
  bool crowded() const override { return services_.overfull() || !OutputsHaveRoom(); }
  StateStore& state_store() override { return state_store_; }
  JobStore& store() override { return services_.store; }
  WorkerPool& pool() override { return services_.options.pool_of(id_); }

  void Put(std::string_view key, MaybeValue value) override;
  void PutOwn(std::string_view value) override;
  void PutLabelled(Scope scope, std::string_view label, std::string_view key,
                   MaybeValue value) override;
  void AfterCommit(std::function<void()> action) override;

  template <typename Function>
  void Run(Function function);
  [[noreturn]] void Fail(std::string_view cause, std::string_view detail) const;
  void MakeLetter(std::string_view item, std::string_view error,
                  std::optional<Replayable> replayable);
  bool OutputsHaveRoom() const;
  void Handle(Signal signal);
  bool WorkOnSignals();
  void NoteEnd(bool has_emitted);
  void NoteSplitTime(std::optional<Signal> signal);
  void JoinCut();
  void CountTimeFull();

  Services& services_;
  const NodeId id_;
  const Node& node_;
  const StageInfo info_;
  const TaskId task_;

  const std::string key_prefix_;
  StageMetrics& metrics_;
  StageStore state_store_;
  std::vector<std::pair<Port, Channel*>> outputs_;

  Timestamp wake_time_ = Scheduler::kWhenWoken;
  bool ended_ = false;
  bool end_noted_ = false;
  bool is_ending_ = false;  // It works on the end, and has emitted nothing for it so far.
  std::optional<std::chrono::steady_clock::time_point> full_since_;
  std::vector<std::string> dead_letters_;  // For their sink.
  LetterBox letters_{info_, metrics_};
  bool replaying_ = false;
  // For an AsyncOperator: the input that it has not answered. No signal stands for a batch.
  std::deque<std::optional<Signal>> unanswered_;

  // Signals that wait until the operator has emitted all that the first of them makes due.
  std::deque<Signal> held_;
  bool awaits_commit_ = false;
  std::vector<BatchPtr> preloaded_;

  // What the next cut gets.
  Commit uncommitted_;
  size_t held_bytes_ = 0;
  std::optional<std::string> bookmark_;
  std::vector<std::function<void()>> after_commit_;

  std::unique_ptr<Operator> operator_;
  AsyncOperator* async_ = nullptr;
};

}  // namespace headrace::internal
