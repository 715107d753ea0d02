#include "runtime/replayer.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "format/value_type.h"

namespace headrace::internal {

Revived Revive(const Node& node, const LetterRun& run) {
  const ValueType& type = run.type.empty() ? ReplayedType() : TypeNamed(run.type);
  EncodedBatch rows{.type = type.name};
  for (const KeptLetter& letter : run.letters) {
    if (run.type.empty()) {
      PutString(letter.item, rows.data);
      PutString(letter.data, rows.data);
    } else {
      rows.data += letter.data;
    }
    rows.times.Add(rows.count++, letter.time);
  }
  BatchPtr letters = Batch::Decode(std::move(rows), type);
  if (node.revive) return node.revive(run.origin, std::move(letters));
  if (run.type.empty() ? run.origin != node.kind : !TakesType(node, type))
    throw std::invalid_argument("the stage now takes items of another type");
  return {.batch = std::move(letters)};
}

void Replayer::Send(Signal signal) {
  const bool is_end = signal.kind == Signal::Kind::kEnd;
  if ((is_end || signal.kind == Signal::Kind::kBarrier) && !services_.hold &&
      services_.letter_orders.newest() > last_order_) {
    Pace();
    for (const LetterOrder& order : services_.letter_orders.After(last_order_)) {
      bool is_done = true;
      for (Stage* stage : stages_) is_done &= CarryOut(order, *stage, is_end);
      if (!is_done) {
        services_.cuts.Hurry();
        break;
      }
      last_order_ = order.number;
    }
  }
  if (signal.kind == Signal::Kind::kBarrier) services_.cuts.NoteOrder(last_order_);
  stages_[0]->Send(signal);
}

// The barrier waits behind a portion, and a stage may take seconds over one item.
void Replayer::Pace() {
  constexpr size_t kLargestPortion = 16384;
  const Timestamp now = services_.options.clock();
  const bool was_quick = std::exchange(last_portion_, now) > now - std::chrono::seconds(1);
  portion_ = was_quick ? std::min(2 * portion_, kLargestPortion) : kFirstPortion;
}

bool Replayer::CarryOut(const LetterOrder& order, Stage& stage, bool all_at_once) {
  if (order.discard) {
    stage.letters().Take(order, SIZE_MAX);
    return true;
  }
  if (stages_[0]->takes_no_replays()) return true;
  do {
    const std::vector<LetterRun> runs =
        stage.letters().Take(order, all_at_once ? SIZE_MAX : portion_);
    if (runs.empty()) return true;
    for (const LetterRun& run : runs) Enter(stage, run);
  } while (all_at_once);
  return false;
}

void Replayer::Enter(const Stage& stage, const LetterRun& run) {
  const std::vector<Node>& nodes = services_.topology.plan().nodes;
  auto [stages_back, batch] = Revive(nodes[stage.node()], run);
  NodeId node = stage.node();
  while (stages_back-- > 0) node = nodes[node].inputs[0].from;
  const auto entry = std::ranges::find(stages_, node, &Stage::node);
  if (entry == stages_.end()) throw std::logic_error("a dead letter's way in is in another task");
  for (Stage* each : stages_) each->set_replaying(true);
  const absl::Cleanup end = [&] {
    for (Stage* each : stages_) each->set_replaying(false);
  };
  (*entry)->Send(std::move(batch));
}

}  // namespace headrace::internal
