// Dead letters as a job keeps them in its state, until they are replayed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "format/failure_text.h"
#include "format/state_changes.h"
#include "headrace/time.h"

namespace headrace::internal {

struct KeptLetter {
  uint64_t id = 0;
  Timestamp made;
  uint32_t cause = 0;  // Into those of its run.
  std::string item;    // As a person reads it.
  std::string data;    // As in Replayable.
  Timestamp time;
};

// Letters of one instance of a stage and one commit, whose data have one form.
struct LetterRun {
  uint64_t id = 0;
  std::string stage;  // Empty if the job has none that succeeds it.
  std::string shown_stage;
  std::string label;   // Of the instance.
  uint64_t heard = 0;  // The number of the last order that the job had when it made them.
  std::string type;    // These two are as in Replayable.
  std::string origin;
  bool has_data = false;
  std::string obstacle;  // Why they cannot be replayed, if so.
  std::vector<Cause> causes;
  std::vector<KeptLetter> letters;
};

inline std::string KeyOf(const LetterRun& run) {
  return StatePrefix("", Scope::kLetters) + Encode(run.id);
}

// What a job with dead letters notes of an instance whose input has ended. A replay into it would
// come after the end, and one into a stage before it would contradict what the end made it emit.
struct StageEnd {
  std::string stage;
  std::string label;
  bool has_emitted = false;
};

// A letter must fit each field that is not empty.
struct LetterChoice {
  bool Takes(const LetterRun& run, const KeptLetter& letter) const {
    return (stage.empty() || stage == run.shown_stage || stage == run.stage) &&
           (exception.empty() || exception == run.causes[letter.cause].exception) &&
           (ids.empty() || std::ranges::binary_search(ids, letter.id));
  }

  std::string stage;
  std::string exception;
  std::vector<uint64_t> ids;  // Sorted.
};

// It applies to the letters that were made before the job heard of it. So it may be given again
// after a crash, and a letter that fails again is left alone.
struct LetterOrder {
  uint64_t number = 0;
  LetterChoice choice;
  bool discard = false;
};

}  // namespace headrace::internal
