#include "member/backlog/split_gauge.h"

#include <algorithm>
#include <cmath>

namespace headrace::internal {
namespace {

using namespace std::chrono_literals;

constexpr Duration kRateWindow = 15s;
// Commits and reports alone leave this much of the input in the backlog.
constexpr Duration kKeepingUp = 3s;
constexpr size_t kMostEnds = 512;

double SecondsOf(Duration time) { return std::chrono::duration<double>(time).count(); }

bool Waits(const v1::Backlog& backlog) { return backlog.items() > 0 || backlog.bytes() > 0; }

}  // namespace

void SplitGauge::Note(const Stretch& stretch, Timestamp now) {
  if (stretch.done < stretch_.done || stretch.unit != stretch_.unit) *this = {};
  const Measurement measurement{now, stretch_ = stretch};
  if (ends_.empty() || measurement.end() > ends_.back().end()) ends_.push_back(measurement);
  for (; !ends_.empty() && ends_.front().end() <= stretch.done; ends_.pop_front())
    saw_it_arrive_ = true;
  if (ends_.size() > kMostEnds) {
    // Those that are close together become one, which has the time of the first.
    const Duration least = (now - ends_.front().time) / (kMostEnds / 2);
    std::deque<Measurement> fewer;
    for (const Measurement& end : ends_) {
      if (fewer.size() < 2 || end.time - fewer.back().time > least) fewer.push_back(end);
      fewer.back().stretch = end.stretch;
    }
    ends_ = std::move(fewer);
  }
  // The step from no backlog to a burst says nothing of how that shrinks.
  if (!recent_.empty() && recent_.back().stretch.waiting == 0) recent_.clear();
  if (recent_.empty() || now - recent_.back().time >= 500ms) recent_.push_back(measurement);
  while (recent_.size() > 2 && now - recent_[1].time >= kRateWindow) recent_.pop_front();
}

void SplitGauge::Note(const Glimpse& glimpse, Timestamp now) {
  glimpse_ = glimpse;
  glimpsed_ = {now, stretch_};
}

bool SplitGauge::WantsLook(Timestamp now, Duration rest) const {
  if (stretch_.waiting == 0 || (saw_it_arrive_ && stretch_.unit == Stretch::Unit::kItems))
    return false;
  if (!glimpsed_) return true;
  const bool is_same_start = glimpsed_->stretch.done == stretch_.done && !glimpse_.is_whole &&
                             stretch_.unit != Stretch::Unit::kBytes;
  return !is_same_start && !glimpsed_->stretch.SpansAs(stretch_) &&
         (now - glimpsed_->time >= rest || glimpse_.items_per_unit == 0);
}

std::optional<Timestamp> SplitGauge::Oldest() const {
  if (ends_.empty()) return std::nullopt;
  return saw_it_arrive_ ? ends_.front().time
                        : std::min(ends_.front().time, glimpse_.oldest.value_or(Timestamp::max()));
}

double SplitGauge::Begun(const Stretch& stretch) const {
  const double size = glimpse_.items_per_unit.value_or(0);
  return size > 0 ? static_cast<double>(stretch.begun) / size : 0;
}

std::optional<double> SplitGauge::CatchUpSeconds(Timestamp now) const {
  const Stretch& before = recent_.front().stretch;
  const bool is_fresh = saw_it_arrive_ && now - *Oldest() < kKeepingUp;
  const double read =
      static_cast<double>(stretch_.done - before.done) + Begun(stretch_) - Begun(before);
  if (read <= 0) return is_fresh ? std::optional(0.0) : std::nullopt;  // It is too soon to tell.
  const double waiting = static_cast<double>(stretch_.waiting) - Begun(stretch_);
  const double seconds = SecondsOf(now - recent_.front().time);
  if (is_fresh && waiting * seconds / read < SecondsOf(kKeepingUp)) return waiting * seconds / read;
  const double gain = static_cast<double>(before.waiting) - Begun(before) - waiting;
  if (gain <= 0) return std::nullopt;
  return waiting * seconds / gain;
}

void SplitGauge::Fill(v1::Backlog& backlog, Timestamp now, bool runs) const {
  const bool is_exact = glimpsed_ && glimpsed_->stretch.SpansAs(stretch_) && glimpse_.is_whole;
  if (stretch_.bytes) backlog.set_bytes(*stretch_.bytes);
  if (stretch_.waiting == 0 || (stretch_.unit == Stretch::Unit::kItems && !is_exact)) {
    backlog.set_items(stretch_.waiting);
  } else if (glimpse_.items_per_unit) {
    const double items =
        (static_cast<double>(stretch_.waiting) - Begun(stretch_)) * *glimpse_.items_per_unit;
    backlog.set_items(std::max(std::llround(items), is_exact ? 0LL : 1LL));
    backlog.set_estimated(!is_exact);
  }
  if (!Waits(backlog) && backlog.has_items()) {
    backlog.set_oldest_seconds(0);
    backlog.set_catch_up_seconds(0);
    return;
  }
  backlog.set_oldest_seconds(std::max(SecondsOf(now - Oldest().value_or(now)), 0.0));
  if (const std::optional<double> time = runs ? CatchUpSeconds(now) : std::nullopt)
    backlog.set_catch_up_seconds(*time);
}

v1::Backlog TotalOf(const google::protobuf::RepeatedPtrField<v1::Backlog>& backlogs) {
  v1::Backlog total;
  bool catches_up = true;
  for (const v1::Backlog& one : backlogs) {
    if (one.has_items()) total.set_items(total.items() + one.items());
    if (one.has_bytes()) total.set_bytes(total.bytes() + one.bytes());
    if (one.has_oldest_seconds())
      total.set_oldest_seconds(std::max(total.oldest_seconds(), one.oldest_seconds()));
    if (one.has_catch_up_seconds())
      total.set_catch_up_seconds(std::max(total.catch_up_seconds(), one.catch_up_seconds()));
    catches_up &= one.has_catch_up_seconds() || !Waits(one);
    total.set_estimated(total.estimated() || one.estimated());
    if (total.error().empty()) total.set_error(one.error());
  }
  // A nought that leaves out a split would say that all is well.
  const bool lacks_some = std::any_of(backlogs.begin(), backlogs.end(),
                                      [](const auto& one) { return !one.has_items(); });
  if (lacks_some && total.items() == 0) total.clear_items();
  if (lacks_some && total.has_items()) total.set_estimated(true);
  if (!catches_up) total.clear_catch_up_seconds();
  return total;
}

}  // namespace headrace::internal
