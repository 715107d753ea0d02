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

size_t BytesOf(const KeptLetter& letter) {
  return sizeof(letter) + letter.item.size() + letter.data.size();
}

size_t BytesOf(const Cause& cause) {
  return sizeof(cause) + cause.exception.size() + cause.headline.size() + cause.error.size();
}

}  // namespace

void LetterBox::Restore(LetterRun run) {
  Held& held = runs_.emplace_back(Held{std::move(run)});
  held.is_stored = true;
  size_t bytes = sizeof(held) + held.origin.size();
  for (const Cause& cause : held.causes) bytes += BytesOf(cause);
  for (const KeptLetter& letter : held.letters) {
    bytes += BytesOf(letter);
    counts_.Add(held, letter);
  }
  Weigh(held, bytes);
  has_changed_ = true;
  is_sorted_ = false;
}

void LetterBox::Sort() {
  if (std::exchange(is_sorted_, true)) return;
  runs_.sort([](const Held& a, const Held& b) {
    return std::pair(a.letters[0].made, a.id) < std::pair(b.letters[0].made, b.id);
  });
}

void LetterBox::Weigh(Held& held, size_t bytes) {
  const size_t more = bytes - std::exchange(held.bytes, bytes);  // It may wrap around.
  bytes_ += more;
  metrics_.letter_bytes += more;
}

LetterBox::Held& LetterBox::RunFor(std::string_view type, std::string_view obstacle,
                                   uint64_t heard) {
  if (!runs_.empty()) {
    Held& last = runs_.back();
    if (!last.is_stored && last.bytes < kRunBytes && last.type == type &&
        last.obstacle == obstacle && last.heard == heard)
      return last;
  }
  DropOldest();
  const Node& node = stage_.node;
  Held& held = runs_.emplace_back(Held{{.id = next_id_,
                                        .stage = node.name,
                                        .shown_stage = node.shown_name(),
                                        .label = stage_.label,
                                        .heard = heard,
                                        .type = std::string(type),
                                        .origin = node.revive ? node.letter_origin : node.kind,
                                        .has_data = obstacle.empty(),
                                        .obstacle = std::string(obstacle)}});
  Weigh(held, sizeof(held) + held.origin.size());
  return held;
}

size_t LetterBox::Keep(std::string_view item, std::string_view error,
                       std::optional<Replayable> replayable, Timestamp now, uint64_t heard) {
  Sort();
  // No other instance starts from that number, and no later start of this one.
  if (next_id_ == 0)
    next_id_ =
        StableHash(Encode(std::tuple(stage_.job_id, stage_.node.name, stage_.label, now, bytes_)));
  std::string_view obstacle;
  if (!replayable) {
    obstacle =
        "the stage has no input for it, as when a timer, a result or a sink of your own has failed";
  } else if (replayable->data.size() > std::min(kLargestData, stage_.max_item_bytes / 2)) {
    obstacle = "the item is too large to be kept";
  }
  Replayable kept = obstacle.empty() ? *std::move(replayable) : Replayable();
  Held& run = RunFor(kept.type, obstacle, heard);
  size_t bytes = 0;
  if (run.causes.empty() || error != run.causes.back().error) {
    Cause& cause = run.causes.emplace_back(CauseOf(error, kErrorBytes));
    if (!counts_.HasRoomFor(run.shown_stage, cause.exception)) cause.exception = "other failures";
    bytes += BytesOf(cause);
  }
  const KeptLetter& letter = run.letters.emplace_back(
      KeptLetter{next_id_++, now, static_cast<uint32_t>(run.causes.size() - 1),
                 Shorten(item, kShownItemBytes), std::move(kept.data), kept.time});
  bytes += BytesOf(letter);
  Weigh(run, run.bytes + bytes);
  counts_.Add(run, letter);
  has_changed_ = true;
  return bytes;
}

// Those instances give way that have more than their share.
void LetterBox::DropOldest() {
  while (runs_.size() > 1 && metrics_.letter_bytes > kKeptLetterBytes &&
         bytes_ > kKeptLetterBytes / static_cast<size_t>(metrics_.instances)) {
    Drop(runs_.begin());
  }
}

std::list<LetterBox::Held>::iterator LetterBox::Drop(std::list<Held>::iterator held) {
  for (const KeptLetter& letter : held->letters) counts_.Remove(*held, letter);
  Weigh(*held, 0);
  if (held->is_stored) PutChange("", KeyOf(*held), std::nullopt, deletions_);
  has_changed_ = true;
  return runs_.erase(held);
}

std::vector<LetterRun> LetterBox::Take(const LetterOrder& order, size_t most) {
  Sort();
  std::vector<LetterRun> taken;
  size_t bytes = 0;
  for (auto run = runs_.begin(); run != runs_.end() && most > 0;) {
    const auto is_due = [&](const KeptLetter& letter) { return order.choice.Takes(*run, letter); };
    if (run->heard >= order.number || (!order.discard && !run->obstacle.empty()) ||
        std::ranges::none_of(run->letters, is_due)) {
      ++run;
      continue;
    }
    LetterRun& part = taken.emplace_back(LetterRun{.type = run->type, .origin = run->origin});
    for (KeptLetter& letter : std::exchange(run->letters, {})) {
      if (most == 0 || !is_due(letter)) {
        run->letters.push_back(std::move(letter));
        continue;
      }
      most = !order.discard && (bytes += letter.data.size()) > kTakenBytes ? 0 : most - 1;
      counts_.Remove(*run, letter);
      Weigh(*run, run->bytes - BytesOf(letter));
      part.letters.push_back(std::move(letter));
    }
    run->has_changed = has_shrunk_runs_ = has_changed_ = true;
    run = run->letters.empty() ? Drop(run) : std::next(run);
  }
  return taken;
}

std::optional<LetterGroups> LetterBox::Save(std::string& changes) {
  Sort();
  DropOldest();
  if (!std::exchange(has_changed_, false)) return std::nullopt;
  changes += std::exchange(deletions_, {});
  for (Held& held : std::views::reverse(runs_)) {
    if (held.is_stored && !has_shrunk_runs_) break;
    if (!held.is_stored || held.has_changed)
      PutChange("", KeyOf(held), Encode<LetterRun>(held), changes);
    held.is_stored = true;
    held.has_changed = false;
  }
  has_shrunk_runs_ = false;
  return counts_.Groups(runs_);
}

}  // namespace headrace::internal
