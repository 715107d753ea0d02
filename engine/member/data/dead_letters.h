// Reads the dead letters that a job keeps in its state.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "format/letters.h"
#include "member/data/catalog.h"

namespace headrace::internal {

// An executable of release 0.1 keeps none.
inline bool KeepsDeadLetters(const JobRecord& job) { return job.spec().graph().protocol() >= 2; }

// Calls `take` for each of the chosen, in no order.
absl::Status ForEachDeadLetter(
    Store& store, const JobRecord& job, const v1::DeadLetterChoice& choice,
    const std::function<void(const LetterRun&, const KeptLetter&)>& take);

absl::StatusOr<v1::DeadLetterGroups> GroupDeadLetters(Store& store, const JobRecord& job);

// Oldest first, a few at a time.
absl::Status ListDeadLetters(Store& store, const JobRecord& job,
                             const v1::DeadLettersRequest& request,
                             const std::function<bool(const v1::DeadLetters&)>& send);

// For one of StageStats.recent_dead_letters.
v1::DeadLetterGroup GroupOfRecent(const std::string& json);

}  // namespace headrace::internal
