// In a cluster, whatever crosses between slots goes through the store. Each slot has one shuffle
// log. Senders append to it as part of their commits, and its reader's position is part of its own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "plan/shuffle_message.h"
#include "runtime/channel.h"
#include "runtime/services.h"
#include "runtime/signal_merger.h"
#include "runtime/task.h"

namespace headrace::internal {

void AppendMessage(const ShuffleMessage& message, EncodedBatch& out);

// From one instance of a stage to the instance of the next that is in another slot.
class ShuffleWriter final : public Channel {
 public:
  ShuffleWriter(Services& services, NodeId consumer, size_t producer, size_t slot)
      : services_(services), consumer_(consumer), producer_(producer), slot_(slot) {}

  // The sources are held back instead, when the store reports congestion.
  bool HasRoom() const override { return true; }
  void Send(BatchPtr batch) override;
  void Send(Signal signal) override;

 private:
  void Append(ShuffleMessage message);
  void AppendSignal(Signal signal);
  void FlushWatermark();

  Services& services_;
  NodeId consumer_;
  size_t producer_;
  size_t slot_;
  EncodedBatch messages_;
  std::optional<Signal> watermark_;  // Only a commit's last one is sent.
};

class ShuffleReader final : public Task {
 public:
  ShuffleReader(Services& services, TaskId id) : Task(services), id_(id) {}

  // Everything that other slots send to `consumer` goes down this one lane, in the log's order.
  void Connect(NodeId consumer, Channel& lane);
  void Restore(std::string_view value);
  void Open();

 private:
  struct Route {
    Channel* lane = nullptr;
    SignalMerger merger;
    BatchSizer sizer;
  };
  // Of the entry at `entry`, `messages` are done, and `items` of the next.
  struct Position {
    uint64_t entry = 0;
    uint64_t messages = 0;
    uint64_t items = 0;
  };
  struct Saved {
    Position position;
    std::map<uint64_t, std::vector<SignalMerger::Input>> inputs;
    std::map<uint64_t, std::set<uint64_t>> reports;
  };

  bool Feed() override;
  bool Fetch();
  bool DeliverItems(ShuffleMessage& message);
  void JoinCut();

  TaskId id_;
  std::map<NodeId, Route> routes_;
  std::map<uint64_t, std::set<uint64_t>>
      reports_;  // For each milestone, the slots that reached it.
  std::unique_ptr<LogCursor> cursor_;
  Position position_;
  uint64_t next_entry_ = 0;
  std::vector<ShuffleMessage> messages_;  // Of the current entry.
  BatchPtr batch_;                        // Of the current message.
  bool dry_ = true;
  bool changed_ = false;
};

}  // namespace headrace::internal
