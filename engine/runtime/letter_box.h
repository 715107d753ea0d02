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
#include "runtime/letter_counts.h"
#include "runtime/metrics.h"

namespace headrace::internal {

// For each stage in one process. Beyond it, the oldest go.
inline constexpr size_t kKeptLetterBytes = size_t{64} << 20;

class LetterBox {
 public:
  LetterBox(const StageInfo& stage, StageMetrics& metrics) : stage_(stage), metrics_(metrics) {}
  ~LetterBox() { metrics_.letter_bytes -= bytes_; }

  void Restore(LetterRun run);
  // Returns the bytes that it adds to the next commit.
  size_t Keep(std::string_view item, std::string_view error, std::optional<Replayable> replayable,
              Timestamp now, uint64_t heard);
  // Removes letters that the order applies to, oldest first: `most`, or fewer if they are large.
  // The results have only what Revive needs.
  std::vector<LetterRun> Take(const LetterOrder& order, size_t most);
  // Appends what changed, and returns its groups if anything did.
  std::optional<LetterGroups> Save(std::string& changes);

 private:
  struct Held : LetterRun {
    size_t bytes = 0;
    bool is_stored = false;
    bool has_changed = false;  // Since then.
  };

  Held& RunFor(std::string_view type, std::string_view obstacle, uint64_t heard);
  void Weigh(Held& held, size_t bytes);
  void Sort();
  void DropOldest();
  std::list<Held>::iterator Drop(std::list<Held>::iterator held);

  const StageInfo& stage_;
  StageMetrics& metrics_;
  std::list<Held> runs_;  // Oldest first.
  bool is_sorted_ = true;
  size_t bytes_ = 0;
  uint64_t next_id_ = 0;
  LetterCounts counts_;
  bool has_changed_ = false;
  bool has_shrunk_runs_ = false;
  std::string deletions_;
};

}  // namespace headrace::internal
