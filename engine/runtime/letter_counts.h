// Counts the letters of one box by stage and exception, and remembers the newest of each.
#pragma once

#include <ranges>

#include "format/letters.h"
#include "platform/text.h"
#include "runtime/slot_figures.h"

namespace headrace::internal {

class LetterCounts {
 public:
  bool HasRoomFor(const std::string& stage, const std::string& exception) const {
    constexpr size_t kMostGroups = 50;
    return groups_.size() < kMostGroups || groups_.contains({stage, exception});
  }

  void Add(const LetterRun& run, const KeptLetter& letter) {
    LetterGroup& group = groups_[KeyOf(run, letter)];
    ++group.count;
    group.replayable += run.obstacle.empty() ? 1 : 0;
    group.is_outdated = true;
  }

  void Remove(const LetterRun& run, const KeptLetter& letter) {
    const auto group = groups_.find(KeyOf(run, letter));
    group->second.replayable -= run.obstacle.empty() ? 1 : 0;
    group->second.is_outdated |= group->second.id == letter.id;
    if (--group->second.count == 0) groups_.erase(group);
  }

  // `runs` has the letters that were counted, oldest first.
  template <typename Runs>
  const LetterGroups& Groups(const Runs& runs) {
    auto outdated = std::ranges::count_if(groups_ | std::views::values, &LetterGroup::is_outdated);
    for (const LetterRun& run : std::views::reverse(runs)) {
      for (const KeptLetter& letter : std::views::reverse(run.letters)) {
        if (outdated == 0) return groups_;
        LetterGroup& group = groups_.at(KeyOf(run, letter));
        if (!group.is_outdated) continue;
        Show(run, letter, group);
        --outdated;
      }
    }
    return groups_;
  }

 private:
  static LetterGroups::key_type KeyOf(const LetterRun& run, const KeptLetter& letter) {
    return {run.shown_stage, run.causes[letter.cause].exception};
  }

  static void Show(const LetterRun& run, const KeptLetter& letter, LetterGroup& group) {
    constexpr size_t kShownErrorBytes = 4000;
    const Cause& cause = run.causes[letter.cause];
    group.is_outdated = false;
    group.id = letter.id;
    group.made = letter.made;
    group.item = Shorten(letter.item);
    group.cause = {cause.exception, cause.headline, CauseOf(cause.error, kShownErrorBytes).error};
    group.obstacle = run.obstacle;
  }

  LetterGroups groups_;
};

}  // namespace headrace::internal
