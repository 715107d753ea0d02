#include "member/data/dead_letters.h"

#include <algorithm>
#include <map>
#include <memory>
#include <ranges>
#include <utility>

#include "fmt/format.h"
#include "google/protobuf/util/json_util.h"
#include "platform/text.h"
#include "protocol/letter_messages.h"

namespace headrace::internal {
namespace {

absl::Status CheckHasLetters(const JobRecord& job) {
  if (job.status() == v1::Job::CANCELLED) {
    return absl::FailedPreconditionError(fmt::format(
        "job '{}' was cancelled, so its dead letters are only in their sink", job.spec().name()));
  }
  if (KeepsDeadLetters(job)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("job '{}' was built with release 0.1, so its dead letters are only in their sink",
                  job.spec().name()));
}

// Their keys have no stage, so they come before nearly all others.
absl::Status ForEachRun(Store& store, const JobRecord& job,
                        const std::function<void(LetterRun)>& take) {
  RETURN_IF_ERROR(CheckHasLetters(job));
  for (uint32_t slot = 0; slot < (store.clustered() ? job.spec().slots() : 1); ++slot) {
    bool is_past = false;
    const absl::Status status = store.Scan(job.id, slot, [&](std::string_view changes) {
      RETURN_IF_ERROR(Catching([&] {
        ForEachChange(changes, [&](std::string_view key, MaybeValue value) {
          is_past |= !key.starts_with('\0');
          if (!is_past && ScopeOf(key) == Scope::kLetters)
            take(Decode<LetterRun>(value.value_or("")));
        });
      }));
      return is_past ? absl::CancelledError("that is all") : absl::OkStatus();
    });
    if (!is_past) RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

absl::StatusOr<LetterChoice> CheckedChoice(const v1::DeadLetterChoice& message) {
  constexpr int kMostIds = 1000;
  if (message.ids_size() > kMostIds)
    return absl::InvalidArgumentError(
        fmt::format("at most {} ids can be chosen at once", kMostIds));
  return FromProto(message);
}

}  // namespace

absl::Status ForEachDeadLetter(
    Store& store, const JobRecord& job, const v1::DeadLetterChoice& choice,
    const std::function<void(const LetterRun&, const KeptLetter&)>& take) {
  ASSIGN_OR_RETURN(const LetterChoice chosen, CheckedChoice(choice));
  const auto& stages = job.spec().graph().stages();
  bool has_stage = chosen.stage.empty() ||
                   std::any_of(stages.begin(), stages.end(),
                               [&](auto& stage) { return stage.name() == chosen.stage; });
  RETURN_IF_ERROR(ForEachRun(store, job, [&](const LetterRun& run) {
    has_stage |= run.shown_stage == chosen.stage;
    for (const KeptLetter& letter : run.letters) {
      if (chosen.Takes(run, letter)) take(run, letter);
    }
  }));
  if (has_stage) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("job '{0}' has no stage {1}: see `headrace dead-letters show {0}`",
                  job.spec().name(), QuoteJson(Shorten(chosen.stage))));
}

absl::StatusOr<v1::DeadLetterGroups> GroupDeadLetters(Store& store, const JobRecord& job) {
  v1::DeadLetterGroups all;
  RETURN_IF_ERROR(ForEachRun(store, job, [&](const LetterRun& run) {
    std::map<std::string_view, std::pair<uint64_t, const KeptLetter*>> counts;
    for (const KeptLetter& letter : run.letters) {
      auto& [count, newest] = counts[run.causes.at(letter.cause).exception];
      ++count;
      newest = &letter;
    }
    for (const auto& [count, newest] : std::views::values(counts)) {
      v1::DeadLetterGroup group;
      group.set_count(count);
      group.set_replayable(run.obstacle.empty() ? count : 0);
      *group.mutable_newest() =
          LetterMessage(run.shown_stage, newest->item, run.causes[newest->cause]);
      Identify(*group.mutable_newest(), newest->id, newest->made, run.obstacle);
      AddGroup(group, *all.mutable_groups());
    }
  }));
  SortGroups(*all.mutable_groups());
  return all;
}

absl::Status ListDeadLetters(Store& store, const JobRecord& job,
                             const v1::DeadLettersRequest& request,
                             const std::function<bool(const v1::DeadLetters&)>& send) {
  // Letters share their errors, which would be many times the state if each had a copy.
  struct Listed {
    std::shared_ptr<const v1::DeadLetter> shared;
    std::string item;
  };
  std::map<std::pair<Timestamp, uint64_t>, Listed> newest;
  std::shared_ptr<v1::DeadLetter> shared;
  std::pair<uint64_t, uint32_t> shared_by;
  RETURN_IF_ERROR(ForEachDeadLetter(store, job, request.choice(), [&](auto& run, auto& letter) {
    if (const std::pair cause(run.id, letter.cause);
        std::exchange(shared_by, cause) != cause || !shared) {
      shared = std::make_shared<v1::DeadLetter>(
          LetterMessage(run.shown_stage, "", run.causes.at(letter.cause)));
      shared->set_obstacle(ValidUtf8(run.obstacle));
    }
    newest[{letter.made, letter.id}] = {shared, letter.item};
    if (request.limit() > 0 && newest.size() > request.limit()) newest.erase(newest.begin());
  }));
  constexpr int kLettersInAMessage = 100;
  v1::DeadLetters some;
  for (const auto& [name, listed] : newest) {
    v1::DeadLetter& letter = *some.add_letters() = *listed.shared;
    letter.set_item(ValidUtf8(listed.item));
    Identify(letter, name.second, name.first, listed.shared->obstacle());
    if (some.letters_size() == kLettersInAMessage && !send(std::exchange(some, {})))
      return absl::CancelledError("the client hung up");
  }
  if (some.letters_size() > 0) send(some);
  return absl::OkStatus();
}

v1::DeadLetterGroup GroupOfRecent(const std::string& json) {
  v1::DeadLetter given;
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  if (!google::protobuf::util::JsonStringToMessage(json, &given, options).ok())
    given.set_error(json);
  v1::DeadLetterGroup group;
  group.set_count(1);
  *group.mutable_newest() =
      LetterMessage(given.stage(), given.item(), CauseOf(given.error(), SIZE_MAX));
  group.mutable_newest()->set_obstacle("the job was built with release 0.1");
  return group;
}

}  // namespace headrace::internal
