#include "runtime/letter_box.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "platform/text.h"

namespace headrace::internal {
namespace {

constexpr size_t kRunBytes = size_t{256} << 10;
constexpr size_t kTakenBytes = size_t{4} << 20;
constexpr size_t kLargestData = size_t{16} << 20;
constexpr size_t kShownItemBytes = 4096;
constexpr size_t kErrorBytes = 16384;
constexpr size_t kMostGroups = 50;

size_t BytesOf(const KeptLetter& letter) {
  return sizeof(letter) + letter.item.size() + letter.data.size();
}

size_t BytesOf(const Cause& cause) {
  return sizeof(cause) + cause.exception.size() + cause.headline.size() + cause.error.size();
}

// Without its letters.
LetterRun FrameOf(LetterRun& run) {
  std::vector<KeptLetter> letters = std::exchange(run.letters, {});
  LetterRun frame = run;
  run.letters = std::move(letters);
  return frame;
}

}  // namespace

void LetterBox::Restore(LetterRun run) {
  if (run.letters.empty()) {
    if (run.label == stage_.label) is_sealed_ = seal_is_saved_ = true;
    return;
  }
  Weigh(runs_.emplace_back(Held{.run = std::move(run), .is_saved = true}));
  is_restored_ = changed_ = true;
}

void LetterBox::Weigh(Held& held) {
  size_t bytes = sizeof(held) + held.run.type.size() + held.run.origin.size();
  for (const KeptLetter& letter : held.run.letters) bytes += BytesOf(letter);
  for (const Cause& cause : held.run.causes) bytes += BytesOf(cause);
  if (held.run.letters.empty()) bytes = 0;
  const size_t more = bytes - std::exchange(held.bytes, bytes);  // It may wrap around.
  bytes_ += more;
  metrics_.letter_bytes += more;
}

LetterBox::Held& LetterBox::RunFor(std::string_view type, std::string_view obstacle,
                                   uint64_t heard) {
  if (!runs_.empty()) {
    Held& last = runs_.back();
    if (!last.is_saved && last.bytes < kRunBytes && last.run.type == type &&
        last.run.obstacle == obstacle && last.run.heard == heard)
      return last;
  }
  const Node& node = stage_.node;
  return runs_.emplace_back(Held{.run = {.id = next_id_,
                                         .stage = node.name,
                                         .shown_stage = node.shown_name(),
                                         .label = stage_.label,
                                         .heard = heard,
                                         .type = std::string(type),
                                         .origin = node.revive ? node.letter_origin : node.kind,
                                         .has_data = obstacle.empty(),
                                         .obstacle = std::string(obstacle)}});
}

size_t LetterBox::Keep(std::string_view item, std::string_view error,
                       std::optional<Replayable> replayable, Timestamp now, uint64_t heard) {
  if (is_restored_) Regroup();
  // No other instance starts from that number, and no later start of this one.
  if (next_id_ == 0)
    next_id_ =
        StableHash(Encode(std::tuple(stage_.job_id, stage_.node.name, stage_.label, now, bytes_)));
  std::string_view obstacle;
  if (!replayable) {
    obstacle = "it stems from a timer, a window's result, or an end that cannot take an item again";
  } else if (replayable->data.size() > std::min(kLargestData, stage_.max_item_bytes / 2)) {
    obstacle = "the item is too large to be kept";
  }
  Replayable kept = obstacle.empty() ? *std::move(replayable) : Replayable();
  Held& held = RunFor(kept.type, obstacle, heard);
  LetterRun& run = held.run;
  size_t bytes = 0;
  if (run.causes.empty() || error != run.causes.back().error) {
    Cause& cause = run.causes.emplace_back(CauseOf(error, kErrorBytes));
    if (groups_.size() >= kMostGroups && !groups_.contains({run.shown_stage, cause.exception}))
      cause.exception = "other failures";
    bytes += BytesOf(cause);
  }
  const KeptLetter& letter = run.letters.emplace_back(
      KeptLetter{next_id_++, now, static_cast<uint32_t>(run.causes.size() - 1),
                 Shorten(item, kShownItemBytes), std::move(kept.data), kept.time});
  bytes += BytesOf(letter) + (held.bytes == 0 ? sizeof(held) + run.origin.size() : 0);
  held.bytes += bytes;
  bytes_ += bytes;
  metrics_.letter_bytes += bytes;
  changed_ = true;
  if (run.letters.size() == 1) DropOldest();
  Count(run, letter);
  return bytes;
}

void LetterBox::Count(const LetterRun& run, const KeptLetter& letter) {
  LetterGroup& group = groups_[{run.shown_stage, run.causes[letter.cause].exception}];
  ++group.count;
  group.replayable += run.obstacle.empty() ? 1 : 0;
  group.id = letter.id;
}

void LetterBox::Regroup() {
  if (std::exchange(is_restored_, false))
    runs_.sort([](const Held& a, const Held& b) {
      return std::pair(a.run.letters[0].made, a.run.id) <
             std::pair(b.run.letters[0].made, b.run.id);
    });
  groups_.clear();
  for (const Held& held : runs_) {
    for (const KeptLetter& letter : held.run.letters) Count(held.run, letter);
  }
}

// Those instances give way that have more than their share.
void LetterBox::DropOldest() {
  while (runs_.size() > 1 && metrics_.letter_bytes > kKeptLetterBytes &&
         bytes_ > kKeptLetterBytes / static_cast<size_t>(metrics_.instances)) {
    Held& oldest = runs_.front();
    for (const KeptLetter& letter : std::exchange(oldest.run.letters, {})) {
      const auto group =
          groups_.find({oldest.run.shown_stage, oldest.run.causes[letter.cause].exception});
      group->second.replayable -= oldest.run.obstacle.empty() ? 1 : 0;
      if (--group->second.count == 0) groups_.erase(group);
    }
    Weigh(oldest);
    if (oldest.is_saved) PutChange("", KeyOf(oldest.run), std::nullopt, changes_);
    runs_.pop_front();
    changed_ = true;
  }
}

std::vector<LetterRun> LetterBox::Take(const LetterOrder& order, size_t most) {
  if (is_restored_) Regroup();
  if (is_sealed_ && !order.discard) return {};
  std::vector<LetterRun> taken;
  size_t bytes = 0;
  for (auto held = runs_.begin(); held != runs_.end() && most > 0;) {
    LetterRun& run = held->run;
    const auto is_due = [&](const KeptLetter& letter) { return order.choice.Takes(run, letter); };
    if (run.heard >= order.number || (!order.discard && !run.obstacle.empty()) ||
        std::ranges::none_of(run.letters, is_due)) {
      ++held;
      continue;
    }
    LetterRun& part = taken.emplace_back(FrameOf(run));
    for (KeptLetter& letter : std::exchange(run.letters, {})) {
      const bool goes = most > 0 && is_due(letter);
      if (goes) most = !order.discard && (bytes += letter.data.size()) > kTakenBytes ? 0 : most - 1;
      (goes ? part : run).letters.push_back(std::move(letter));
    }
    Weigh(*held);
    if (held->is_saved && run.letters.empty()) PutChange("", KeyOf(run), std::nullopt, changes_);
    if (held->is_saved && !run.letters.empty()) PutChange("", KeyOf(run), Encode(run), changes_);
    held = run.letters.empty() ? runs_.erase(held) : std::next(held);
  }
  if (!taken.empty()) {
    changed_ = true;
    Regroup();
  }
  return taken;
}

std::optional<LetterGroups> LetterBox::Save(std::string& changes) {
  if (is_restored_) Regroup();
  DropOldest();
  if (is_sealed_ && !runs_.empty() && !std::exchange(seal_is_saved_, true)) {
    const LetterRun seal{.id = StableHash(Encode(std::pair(stage_.node.name, stage_.label))),
                         .stage = stage_.node.name,
                         .label = stage_.label};
    PutChange("", KeyOf(seal), Encode(seal), changes);
  }
  if (!std::exchange(changed_, false)) return std::nullopt;
  changes += std::exchange(changes_, {});
  for (Held& held : std::views::reverse(runs_)) {
    if (std::exchange(held.is_saved, true)) break;
    PutChange("", KeyOf(held.run), Encode(held.run), changes);
  }
  // Each group's newest letter is looked up only here.
  auto lacking = std::ranges::count_if(
      groups_, [](const auto& group) { return group.second.shown_id != group.second.id; });
  for (auto held = runs_.rbegin(); lacking > 0 && held != runs_.rend(); ++held) {
    const LetterRun& run = held->run;
    for (auto letter = run.letters.rbegin(); lacking > 0 && letter != run.letters.rend();
         ++letter) {
      const Cause& cause = run.causes[letter->cause];
      LetterGroup& group = groups_.at({run.shown_stage, cause.exception});
      if (group.id != letter->id || std::exchange(group.shown_id, letter->id) == letter->id)
        continue;
      group.made = letter->made;
      group.item = Shorten(letter->item);
      group.cause = {cause.exception, cause.headline, CauseOf(cause.error, 4000).error};
      group.obstacle = run.obstacle;
      --lacking;
    }
  }
  return groups_;
}

}  // namespace headrace::internal
