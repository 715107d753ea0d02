// The way into a task. Before it lets a barrier in, it gives the task's stages the dead letters
// that are to be replayed. No stage has then passed that barrier, so one commit has both the
// letter's removal and all that comes of its item.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "format/letters.h"
#include "runtime/stage.h"

namespace headrace::internal {

// Throws if the letters do not fit that stage.
Revived Revive(const Node& node, const LetterRun& run);

class Replayer final : public Channel {
 public:
  // The first of the stages is the task's root.
  Replayer(Services& services, const std::vector<Stage*>& stages)
      : services_(services), stages_(stages) {}

  bool HasRoom() const override { return stages_[0]->HasRoom(); }
  void Send(BatchPtr batch) override { stages_[0]->Send(std::move(batch)); }
  void Send(Signal signal) override;

 private:
  static constexpr size_t kFirstPortion = 16;

  // Returns whether the stage has no more letters for the order.
  bool CarryOut(const LetterOrder& order, Stage& stage, bool all_at_once);
  void Enter(const Stage& stage, const LetterRun& run);
  void Pace();

  Services& services_;
  const std::vector<Stage*>& stages_;
  uint64_t last_order_ = 0;  // That is carried out.
  size_t portion_ = kFirstPortion;
  Timestamp last_portion_ = kNoTime;
};

}  // namespace headrace::internal
