// What a slot's last commit holds, for those who watch the job.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "format/failure_text.h"
#include "headrace/internal/flow.h"

namespace headrace::internal {

// The kept dead letters of one stage with one exception.
struct LetterGroup {
  uint64_t count = 0;
  uint64_t replayable = 0;
  bool is_outdated = true;
  // The rest is of the newest.
  uint64_t id = 0;
  Timestamp made;
  std::string item;
  Cause cause;
  std::string obstacle;
};
using LetterGroups = std::map<std::pair<std::string, std::string>, LetterGroup>;

struct SlotFigures {
  using Instance = std::pair<NodeId, std::string>;

  // Takes those of a cut, which has only what changed.
  void Update(SlotFigures cut) {
    for (auto& [instance, bookmark] : cut.bookmarks) bookmarks[instance] = std::move(bookmark);
    for (auto& [instance, groups] : cut.letters) letters[instance] = std::move(groups);
    last_order = cut.last_order;
    committed = cut.committed;
  }

  std::map<Instance, std::string> bookmarks;
  std::map<Instance, LetterGroups> letters;
  uint64_t last_order = UINT64_MAX;  // The last LetterOrder that all stages have carried out.
  Timestamp committed;
};

}  // namespace headrace::internal
