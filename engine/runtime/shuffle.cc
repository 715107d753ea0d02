#include "runtime/shuffle.h"

#include <algorithm>
#include <utility>

#include "plan/state_changes.h"

namespace headrace::internal {

void AppendMessage(const ShuffleMessage& message, EncodedBatch& out) {
  Wire<ShuffleMessage>::Put(message, out.data);
  ++out.count;
}

void ShuffleWriter::Append(ShuffleMessage message) {
  message.to = consumer_;
  message.from = producer_;
  const size_t before = messages_.data.size();
  AppendMessage(message, messages_);
  services_.cuts.Buffer(messages_.data.size() - before);
}

void ShuffleWriter::AppendSignal(Signal signal) {
  Append({.kind = ShuffleMessage::Kind::kSignal,
          .signal = static_cast<uint8_t>(signal.kind),
          .times = {signal.time}});
}

void ShuffleWriter::FlushWatermark() {
  if (watermark_) AppendSignal(*watermark_);
  watermark_.reset();
}

void ShuffleWriter::Send(BatchPtr batch) {
  EncodedBatch items = batch->Encoded();
  Append({.type = std::move(items.type),
          .count = items.count,
          .data = {std::move(items.data)},
          .times = std::move(items.times.values)});
}

void ShuffleWriter::Send(Signal signal) {
  if (signal.kind == Signal::Kind::kWatermark) {
    watermark_ = signal;
    return;
  }
  FlushWatermark();
  if (signal.kind != Signal::Kind::kBarrier) {
    AppendSignal(signal);
    return;
  }
  services_.cuts.Add([&](Cut& cut) {
    if (messages_.count == 0) return;
    cut.shuffled[slot_].data += messages_.data;
    cut.shuffled[slot_].count += messages_.count;
  });
  messages_ = {};
}

void ShuffleReader::Connect(NodeId consumer, Channel& lane) {
  const Topology& topology = services().topology;
  // Producers in this slot have lanes of their own.
  std::vector<SignalMerger::Input> inputs(
      topology.Width(topology.plan().nodes[consumer].inputs[0].from));
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i].ended = topology.IsLocal(i);
  routes_.emplace(consumer, Route{&lane, SignalMerger(std::move(inputs))});
}

void ShuffleReader::Restore(std::string_view value) {
  auto saved = Decode<Saved>(value);
  position_ = saved.position;
  reports_ = std::move(saved.reports);
  for (auto& [node, inputs] : saved.inputs) routes_.at(node).merger = SignalMerger(inputs);
}

void ShuffleReader::Open() {
  for (auto& [node, route] : routes_) {
    for (const Signal signal : route.merger.Merge()) route.lane->Send(signal);
  }
  const ExecutionOptions& options = services().options;
  cursor_ = services().store.Follow(
      ShuffleLog(options.job_id, options.own_slot.value_or(0)), position_.entry,
      [scheduler = services().scheduler, id = id_] { scheduler->Wake(id); });
}

bool ShuffleReader::Feed() {
  if (BarrierIsDue()) JoinCut();
  if (messages_.empty() && !Fetch()) return false;

  ShuffleMessage& message = messages_.at(position_.messages);
  if (message.kind == ShuffleMessage::Kind::kMilestone) {
    reports_[message.to].insert(message.from);
    services().cuts.Hurry();
  } else if (message.kind == ShuffleMessage::Kind::kSignal) {
    Route& route = routes_.at(message.to);
    route.merger.Note(message.from,
                      {static_cast<Signal::Kind>(message.signal), message.times.at(0)});
    for (const Signal signal : route.merger.Merge()) route.lane->Send(signal);
  } else if (!DeliverItems(message)) {
    return false;
  }

  changed_ = true;
  if (position_.items < message.count) return true;
  batch_.reset();
  position_.items = 0;
  if (++position_.messages == messages_.size()) {
    messages_.clear();
    position_ = {.entry = next_entry_};
  }
  return true;
}

bool ShuffleReader::Fetch() {
  std::optional<LogEntry> entry = OrThrow(cursor_->Poll());
  dry_ |= !entry;
  if (!entry) return false;
  position_.entry = entry->position;
  next_entry_ = entry->next;
  messages_ = DecodeAll<ShuffleMessage>(std::move(entry->batch));
  return true;
}

// The sender felt no back-pressure, so its batches are cut down to the pace of this slot.
bool ShuffleReader::DeliverItems(ShuffleMessage& message) {
  Route& route = routes_.at(message.to);
  if (!route.lane->HasRoom()) return false;
  if (!batch_) {
    const Edge& edge = services().topology.plan().nodes[message.to].inputs[0];
    batch_ = edge.decode(
        {message.type, message.count, std::move(message.data.data), {std::move(message.times)}});
  }
  const size_t end = std::min(message.count, position_.items + route.sizer.items());
  BatchPtr part = batch_->Extract(std::exchange(position_.items, end), end);
  route.sizer.Record(part->size(), part->MemoryBytes(), std::exchange(dry_, false));
  route.lane->Send(std::move(part));
  return true;
}

void ShuffleReader::JoinCut() {
  Saved saved{.position = position_, .reports = reports_};
  for (auto& [node, route] : routes_) {
    route.lane->Send(Signal{Signal::Kind::kBarrier});
    saved.inputs[node] = route.merger.inputs();
  }
  services().cuts.Add([&](Cut& cut) {
    if (std::exchange(changed_, false)) {
      PutChange(StatePrefix("", Scope::kShuffle), "", Encode(saved), cut.commit.changes);
    }
    cut.commit.shuffle_position = position_.entry;
    for (size_t milestone = 0; milestone < services().reached.size(); ++milestone) {
      if (saved.reports[milestone].size() + 1 == services().topology.slots()) {
        cut.reached_elsewhere.insert(milestone);
      }
    }
  });
}

}  // namespace headrace::internal
