#include "runtime/inbox.h"

#include <atomic>
#include <deque>
#include <utility>

namespace headrace::internal {
namespace {

// A barrier waits behind whatever is queued, so lanes are short in batches as well as in bytes.
constexpr size_t kLaneBatches = 4;
constexpr size_t kLaneBytes = size_t{2} << 20;

struct Message {
  BatchPtr batch;  // If there is none, it is a signal.
  size_t bytes = 0;
  Signal signal{};
};

}  // namespace

class Inbox::Lane final : public Channel {
 public:
  Lane(Inbox& inbox, TaskId producer) : inbox_(inbox), producer_(producer) {}

  bool HasRoom() const override { return !full_; }

  void Send(BatchPtr batch) override {
    const size_t bytes = batch->MemoryBytes();
    Push({.batch = std::move(batch), .bytes = bytes});
  }
  void Send(Signal signal) override { Push({.signal = signal}); }

  // Needs the inbox's mutex.
  std::optional<Message> Pop(bool batches_too) {
    if (at_barrier || queue_.empty() || (queue_.front().batch && !batches_too)) return std::nullopt;
    Message message = std::move(queue_.front());
    queue_.pop_front();
    batches_ -= message.batch ? 1 : 0;
    bytes_ -= message.bytes;
    if (full_.exchange(Full()) && !Full()) inbox_.scheduler_.Wake(producer_);
    return message;
  }

  bool at_barrier = false;

 private:
  bool Full() const { return batches_ >= kLaneBatches || bytes_ >= kLaneBytes; }

  static bool IsWatermark(const Message& message) {
    return !message.batch && message.signal.kind == Signal::Kind::kWatermark;
  }

  void Push(Message message) {
    {
      const std::lock_guard lock(inbox_.mutex_);
      if (IsWatermark(message) && !queue_.empty() && IsWatermark(queue_.back())) queue_.pop_back();
      batches_ += message.batch ? 1 : 0;
      bytes_ += message.bytes;
      queue_.push_back(std::move(message));
      full_ = Full();
    }
    inbox_.scheduler_.Wake(inbox_.consumer_);
  }

  Inbox& inbox_;
  TaskId producer_;
  std::deque<Message> queue_;
  size_t batches_ = 0;
  size_t bytes_ = 0;
  std::atomic<bool> full_ = false;
};

Inbox::Inbox(Scheduler& scheduler, TaskId consumer) : scheduler_(scheduler), consumer_(consumer) {}
Inbox::~Inbox() = default;

Channel& Inbox::AddLane(TaskId producer) {
  return *lanes_.emplace_back(std::make_unique<Lane>(*this, producer));
}

bool Inbox::Deliver(Channel& consumer) {
  const bool room = consumer.HasRoom();
  std::optional<Message> message;
  size_t lane = 0;
  {
    const std::lock_guard lock(mutex_);
    for (size_t tried = 0; tried < lanes_.size() && !message; ++tried) {
      lane = (next_lane_ + tried) % lanes_.size();
      message = lanes_[lane]->Pop(room);
    }
  }
  if (!message) return false;
  if (message->batch) {
    next_lane_ = lane + 1;
    consumer.Send(std::move(message->batch));
  } else {
    DeliverSignal(lane, message->signal, consumer);
  }
  return true;
}

void Inbox::DeliverSignal(size_t lane, Signal signal, Channel& consumer) {
  if (signal.kind == Signal::Kind::kBarrier) {
    lanes_[lane]->at_barrier = true;
    if (++lanes_at_barrier_ < lanes_.size()) return;
    lanes_at_barrier_ = 0;
    for (const auto& each : lanes_) each->at_barrier = false;
    consumer.Send(signal);
    return;
  }
  if (!merger_) merger_.emplace(std::vector<SignalMerger::Input>(lanes_.size()));
  merger_->Note(lane, signal);
  for (const Signal merged : merger_->Merge()) consumer.Send(merged);
}

}  // namespace headrace::internal
