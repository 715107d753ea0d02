// Dead letters between the engine's types and the protocol's.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "fmt/format.h"
#include "format/letters.h"
#include "headrace/v1/types.pb.h"
#include "platform/status.h"
#include "platform/text.h"
#include "protocol/conversions.h"

namespace headrace::internal {

using GroupMessages = google::protobuf::RepeatedPtrField<v1::DeadLetterGroup>;

inline v1::DeadLetter LetterMessage(const std::string& stage, std::string_view item,
                                    const Cause& cause) {
  v1::DeadLetter letter;
  letter.set_stage(ValidUtf8(stage));
  letter.set_item(ValidUtf8(item));
  letter.set_exception(cause.exception);
  letter.set_headline(cause.headline);
  letter.set_error(cause.error);
  return letter;
}

// For one that is kept.
inline void Identify(v1::DeadLetter& letter, uint64_t id, Timestamp made,
                     const std::string& obstacle) {
  letter.set_id(fmt::format("{:016x}", id));
  letter.set_time(ToMilliseconds(made));
  letter.set_obstacle(ValidUtf8(obstacle));
}

// Joins it with the group of the same stage and exception, if there is one.
inline void AddGroup(const v1::DeadLetterGroup& group, GroupMessages& groups) {
  const auto same = std::find_if(groups.begin(), groups.end(), [&](const auto& other) {
    return other.newest().stage() == group.newest().stage() &&
           other.newest().exception() == group.newest().exception();
  });
  v1::DeadLetterGroup& sum = same == groups.end() ? *groups.Add() : *same;
  sum.set_count(sum.count() + group.count());
  sum.set_replayable(sum.replayable() + group.replayable());
  if (group.newest().time() >= sum.newest().time()) *sum.mutable_newest() = group.newest();
}

// The largest first.
inline void SortGroups(GroupMessages& groups) {
  const auto rank = [](const v1::DeadLetterGroup& group) {
    return std::tuple(~group.count(), group.newest().stage(), group.newest().exception());
  };
  std::sort(groups.pointer_begin(), groups.pointer_end(),
            [&](const auto* a, const auto* b) { return rank(*a) < rank(*b); });
}

inline absl::StatusOr<LetterChoice> FromProto(const v1::DeadLetterChoice& message) {
  LetterChoice choice{message.stage(), message.exception()};
  for (const std::string& id : message.ids()) {
    const char* end = id.data() + id.size();
    const auto [stop, error] = std::from_chars(id.data(), end, choice.ids.emplace_back(), 16);
    if (stop != end || error != std::errc()) {
      return absl::InvalidArgumentError(
          fmt::format("{} is no id of a dead letter: see `headrace dead-letters list`",
                      QuoteJson(Shorten(id, 40))));
    }
  }
  std::ranges::sort(choice.ids);
  return choice;
}

inline std::vector<LetterOrder> FromProto(
    const google::protobuf::RepeatedPtrField<v1::DeadLetterOrder>& messages) {
  std::vector<LetterOrder> orders;
  for (const v1::DeadLetterOrder& message : messages)
    orders.push_back({message.number(), OrThrow(FromProto(message.choice())), message.discard()});
  return orders;
}

}  // namespace headrace::internal
