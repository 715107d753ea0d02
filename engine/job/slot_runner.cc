#include "job/slot_runner.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "fmt/format.h"
#include "protocol/letter_messages.h"

namespace headrace::internal {

using namespace std::chrono_literals;

SlotRunner::SlotRunner(const Plan& plan, MemberLink& member, JobMetrics& metrics,
                       ExecutionOptions options, const v1::Orders& orders,
                       std::function<void()> on_change)
    : plan_(plan),
      member_(member),
      metrics_(metrics),
      options_(std::move(options)),
      splits_(options_.splits),
      on_change_(std::move(on_change)),
      orders_(orders),
      thread_([this](const std::stop_token& abort) { Run(abort); }) {}

SlotRunner::~SlotRunner() = default;

void SlotRunner::Obey(const v1::Orders& orders) {
  const std::lock_guard lock(mutex_);
  orders_ = orders;
  PassOnOrders();
  ordered_.notify_all();
}

void SlotRunner::Replan(Splits splits) {
  const std::lock_guard lock(mutex_);
  if (splits == splits_) return;
  splits_ = std::move(splits);
  if (execution_ != nullptr) execution_->Stop();
}

void SlotRunner::PassOnOrders() {
  if (execution_ == nullptr) return;
  execution_->LimitState(options_.state_memory / std::max(orders_.slots_size(), 1));
  execution_->Hold(orders_.hold());
  execution_->Order(FromProto(orders_.letter_orders()));
  if (orders_.drain()) execution_->Drain();
  if (orders_.stop()) execution_->Stop();
}

SlotRunner::State SlotRunner::state() {
  const std::lock_guard lock(mutex_);
  return state_;
}

template <typename Change>
void SlotRunner::Update(Change change) {
  {
    const std::lock_guard lock(mutex_);
    change();
  }
  on_change_();
}

// In a cluster, a failure of the store restarts this slot alone, for as long as it is ours.
void SlotRunner::Run(const std::stop_token& abort) {
  absl::Status status = RunWhileSplitsChange(abort);
  for (Duration pause = 250ms; options_.own_slot && absl::IsUnavailable(status);) {
    std::unique_lock lock(mutex_);
    pause = std::exchange(state_.running, false) ? 250ms : std::min<Duration>(2 * pause, 5s);
    const bool stopped = ordered_.wait_for(lock, abort, pause, [this] { return orders_.stop(); });
    if (stopped || abort.stop_requested()) break;
    lock.unlock();
    fmt::print(stderr, "Slot {} starts again from its last commit: {}\n", *options_.own_slot,
               MessageOf(status));
    status = RunWhileSplitsChange(abort);
  }
  Update([&] { state_.result = status; });
}

absl::Status SlotRunner::RunWhileSplitsChange(const std::stop_token& abort) {
  std::unique_lock lock(mutex_);
  do {
    const Splits splits = splits_;
    lock.unlock();
    RETURN_IF_ERROR(RunOnce(abort, splits));
    lock.lock();
  } while (!state_.completed && !orders_.stop());
  return absl::OkStatus();
}

// Slot 0 tries all of the state, since the job completes with it.
absl::Status SlotRunner::RunTrial(JobStore& store, ExecutionOptions options) {
  if (std::exchange(options.own_slot, std::nullopt).value_or(0) == 0)
    RETURN_IF_ERROR(Execution(plan_, store, metrics_, std::move(options)).Restore());
  Update([&] { state_.completed = true; });
  return absl::OkStatus();
}

absl::Status SlotRunner::RunOnce(const std::stop_token& abort, const Splits& splits) {
  ASSIGN_OR_RETURN(const auto store, member_.Acquire(options_.own_slot.value_or(0)));
  ExecutionOptions options = options_;
  options.splits = splits;
  if (options.trial) return RunTrial(*store, std::move(options));
  Execution execution(plan_, *store, metrics_, std::move(options));
  const std::stop_callback on_abort(abort, [&] { execution.Abort(); });
  Update([&] {
    execution_ = &execution;
    if (splits != splits_) execution.Stop();
    PassOnOrders();
  });
  const absl::Cleanup forget = [&] { Update([&] { execution_ = nullptr; }); };

  RETURN_IF_ERROR(execution.Start());
  Update([&] { state_.running = true; });
  RETURN_IF_ERROR(execution.Run());
  Update([&] { state_.completed = execution.completed(); });
  return absl::OkStatus();
}

}  // namespace headrace::internal
