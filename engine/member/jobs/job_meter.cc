#include "member/jobs/job_meter.h"

#include <algorithm>
#include <set>

#include "member/jobs/job_view.h"
#include "platform/text.h"

namespace headrace::internal {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFreshFor = 50ms;
constexpr Duration kRefreshPatience = 1500ms;
// A job whose measuring takes long is measured less often.
constexpr int kMeterRestFactor = 20;
constexpr Duration kLongestMeterRest = 15s;
constexpr int kCostlyLooks = 4;
constexpr Duration kCostlyLookRest = 10s;
constexpr Duration kPointPeriod = 1900ms;
constexpr Duration kHistorySpan = 30min;

}  // namespace

void JobMeter::Start() {
  rounds_.emplace(1s, [this] { Round(); });
}

void JobMeter::Refresh() {
  const SteadyTime now = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  if (!rounds_ || last_round_ > now - kFreshFor) return;
  is_asked_ = true;
  rounds_->Poke();
  measured_.wait_until(lock, round_.value_or(now) + kRefreshPatience,
                       [&] { return last_round_ > now - kFreshFor; });
}

void JobMeter::AddBacklog(v1::Job& job) {
  if (job.status() == v1::Job::COMPLETED) {
    job.set_backlog(0);
    job.mutable_total_backlog()->set_items(0);
  }
  const std::lock_guard lock(mutex_);
  const auto found = figures_.find(job.id());
  if (found == figures_.end() || job.status() == v1::Job::COMPLETED ||
      job.status() == v1::Job::CANCELLED)
    return;
  *job.mutable_backlogs() = found->second.backlogs;
  *job.mutable_total_backlog() = TotalOf(job.backlogs());
  if (job.total_backlog().has_items()) job.set_backlog(job.total_backlog().items());
}

std::vector<HistoryPoint> JobMeter::HistoryOf(const std::string& job_id) {
  const std::lock_guard lock(mutex_);
  const auto found = figures_.find(job_id);
  if (found == figures_.end()) return {};
  return {found->second.history.begin(), found->second.history.end()};
}

void JobMeter::Round() {
  using SteadyClock = std::chrono::steady_clock;
  const SteadyTime start = SteadyClock::now();
  std::unique_lock lock(mutex_);
  round_ = start;
  const bool is_asked = std::exchange(is_asked_, false);
  lock.unlock();
  std::set<std::string> known;
  for (const JobRecord& job : resources_.catalog.Jobs()) {
    known.insert(job.id);
    if (job.finished() && job.status() != v1::Job::FAILED) {
      gauges_.erase(job.id);
      continue;
    }
    Gauges& gauges = gauges_[job.id];
    if (const SteadyTime begun = SteadyClock::now();
        begun >= gauges.rests_until || (is_asked && !job.should_run())) {
      Backlogs backlogs = Measure(job, gauges);
      gauges.rests_until =
          begun + std::min<SteadyClock::duration>(kMeterRestFactor * (SteadyClock::now() - begun),
                                                  kLongestMeterRest);
      const std::lock_guard again(mutex_);
      figures_[job.id].backlogs = std::move(backlogs);
    }
    Record(job, gauges);
  }
  probes_.Tidy();
  std::erase_if(gauges_, [&](const auto& job) { return !known.contains(job.first); });
  lock.lock();
  std::erase_if(figures_, [&](const auto& job) { return !known.contains(job.first); });
  last_round_ = start;
  round_.reset();
  measured_.notify_all();
}

JobMeter::Backlogs JobMeter::Measure(const JobRecord& job, Gauges& gauges) {
  Backlogs backlogs;
  costly_looks_ = kCostlyLooks;
  auto former = std::exchange(gauges.splits, {});
  for (const v1::SlotStats& slot : SlotStatsOf(job, resources_, supervisor_)) {
    for (const v1::SplitStats& split : slot.splits()) {
      v1::Backlog& backlog = *backlogs.Add();
      backlog.set_stage(split.stage());
      backlog.set_split(split.split());
      const std::pair name(split.stage(), split.split());
      gauges.splits.insert(former.extract(name));
      if (!split.bookmark().empty())
        Measure(split.bookmark(), gauges.splits[name], job.should_run(), backlog);
    }
  }
  std::sort(backlogs.begin(), backlogs.end(), [](const auto& a, const auto& b) {
    return std::tuple(a.stage(), a.split().size(), a.split()) <
           std::tuple(b.stage(), b.split().size(), b.split());
  });
  return backlogs;
}

void JobMeter::Measure(const std::string& bookmark, SplitGauge& gauge, bool runs,
                       v1::Backlog& backlog) {
  const absl::Status status = Catching([&] {
    const auto mark = Decode<Bookmark>(bookmark);
    const Stretch stretch = OrThrow(probes_.Measure(mark));
    const Timestamp now = SystemTime();
    if (!runs) gauge.Pause();
    gauge.Note(stretch, now);
    const bool is_cheap = probes_.IsCheapToLook(mark);
    if (gauge.WantsLook(now, is_cheap || !runs ? Duration(0) : kCostlyLookRest) &&
        (is_cheap || costly_looks_-- > 0))
      gauge.Note(probes_.Look(mark, stretch).value_or(Glimpse()), now);
    // Only the job can count again, and its last count of nothing says nothing.
    const auto* count = std::get_if<CountMark>(&mark);
    const bool is_outdated = !runs && count != nullptr && count->may_grow;
    if (is_outdated && stretch.waiting == 0) return;
    gauge.Fill(backlog, now, runs);
    // Kafka's markers, and records that compaction has removed, take offsets too.
    if (is_outdated || (std::holds_alternative<KafkaMark>(mark) && backlog.items() > 0))
      backlog.set_estimated(true);
  });
  backlog.set_error(ValidUtf8(MessageOf(status)));
}

void JobMeter::Record(const JobRecord& job, Gauges& gauges) {
  Counts now{.time = SystemTime()};
  if (gauges.counts && now.time - gauges.counts->time < kPointPeriod) return;
  const v1::Job view = ViewOf(job, resources_, supervisor_);
  std::set<int> feeding;
  for (const v1::Stage& stage : view.graph().stages())
    feeding.insert(stage.inputs().begin(), stage.inputs().end());
  for (int i = 0; i < view.stages_size(); ++i) {
    const v1::Stage& stage = view.graph().stages(i);
    const bool is_sink = !feeding.contains(i) || stage.kind().starts_with("to-");
    if (stage.inputs().empty()) now.read += view.stages(i).items_out();
    if (is_sink && !stage.side_output()) now.written += view.stages(i).items_in();
    now.dead_letters += view.stages(i).dead_letters();
  }
  for (const v1::JobStats& part : view.parts()) {
    now.commits += part.commits();
    now.commit_seconds += part.commit_seconds();
  }
  const std::optional<Counts> before = std::exchange(gauges.counts, now);
  if (!before) return;
  // Counts fall when a process starts again.
  const auto rate = [&](uint64_t Counts::* count) {
    return static_cast<double>(now.*count - std::min(now.*count, *before.*count)) /
           std::chrono::duration<double>(now.time - before->time).count();
  };
  HistoryPoint point{now.time, rate(&Counts::read), rate(&Counts::written),
                     rate(&Counts::dead_letters)};
  if (now.commits > before->commits && now.commit_seconds >= before->commit_seconds) {
    point.latency_seconds = (now.commit_seconds - before->commit_seconds) /
                            static_cast<double>(now.commits - before->commits);
  }
  const std::lock_guard lock(mutex_);
  Figures& figures = figures_[job.id];
  const v1::Backlog total = TotalOf(figures.backlogs);
  if (total.has_items()) point.backlog = total.items();
  if (total.has_oldest_seconds()) point.oldest_seconds = total.oldest_seconds();
  figures.history.push_back(point);
  while (figures.history.front().time < now.time - kHistorySpan) figures.history.pop_front();
}

}  // namespace headrace::internal
