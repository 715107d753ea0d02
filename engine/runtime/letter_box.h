// The dead letters that one instance of a stage keeps as state.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "format/letters.h"
#include "operators/host.h"
#include "runtime/metrics.h"

namespace headrace::internal {

// For each stage in one process. Beyond it, the oldest go.
inline constexpr size_t kKeptLetterBytes = size_t{64} << 20;

class LetterBox {
 public:
  LetterBox(const StageInfo& stage, StageMetrics& metrics) : stage_(stage), metrics_(metrics) {}
  ~LetterBox() { metrics_.letter_bytes -= bytes_; }

  // Its stage's input has ended. Others may have been told so, so nothing is replayed from then on,
  // not even after a restart.
  void Seal() { is_sealed_ = true; }

  void Restore(LetterRun run);
  // Returns the bytes that it adds to the next commit.
  size_t Keep(std::string_view item, std::string_view error, std::optional<Replayable> replayable,
              Timestamp now, uint64_t heard);
  // Removes letters that the order applies to, oldest first: `most`, or fewer if they are large.
  std::vector<LetterRun> Take(const LetterOrder& order, size_t most);
  // Appends what changed, and returns its groups if anything did.
  std::optional<LetterGroups> Save(std::string& changes);

 private:
  struct Held {
    LetterRun run;
    size_t bytes = 0;
    bool is_saved = false;
  };

  Held& RunFor(std::string_view type, std::string_view obstacle, uint64_t heard);
  void Weigh(Held& held);
  void Count(const LetterRun& run, const KeptLetter& letter);
  void Regroup();
  void DropOldest();

  const StageInfo& stage_;
  StageMetrics& metrics_;
  std::list<Held> runs_;  // Oldest first.
  size_t bytes_ = 0;
  uint64_t next_id_ = 0;
  LetterGroups groups_;
  bool changed_ = false;
  bool is_sealed_ = false;
  bool seal_is_saved_ = false;
  bool is_restored_ = false;  // Its runs have yet to be sorted and grouped.
  std::string changes_;       // For runs that were saved before.
};

}  // namespace headrace::internal
