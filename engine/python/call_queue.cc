#include "python/call_queue.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "fmt/format.h"
#include "format/scalar_text.h"

namespace headrace::internal {
namespace {

constexpr std::chrono::microseconds kRoundTrip(500);
// More parts than two, because each call that crashes costs a worker's start.
constexpr size_t kSplitWays = 16;

// Rows that fail alone, one after another, use up this budget. It is ten times as large once the
// handler has shown that it can succeed.
constexpr size_t kFailureBudget = 1000;
constexpr size_t kCrashCost = 100;

// With what its offsets take.
size_t BytesOfRows(const Ticket& ticket, size_t begin, size_t end) {
  size_t bytes = ticket.input.Bytes(begin, end);
  for (const Column& column : ticket.input.parts)
    bytes += column.width > 0 ? 0 : (end - begin) * sizeof(uint64_t);
  return bytes;
}

size_t RowsThatFit(const Ticket& ticket, size_t most, size_t bytes) {
  const auto counts = std::views::iota(size_t{1}, most + 1);
  const auto beyond = std::ranges::partition_point(counts, [&](size_t count) {
    return BytesOfRows(ticket, ticket.dispatched, ticket.dispatched + count) <= bytes;
  });
  return static_cast<size_t>(beyond - counts.begin());
}

bool MayTake(const Ticket& ticket, size_t worker) {
  return ticket.worker.value_or(worker) == worker;
}

bool MayShareACall(const Ticket& a, const Ticket& b) {
  return a.worker == b.worker && a.group == b.group && a.epoch == b.epoch &&
         a.replayed == b.replayed;
}

bool IsAbandoned(const Call& call) {
  return std::ranges::all_of(call.spans,
                             [](const RowSpan& span) { return span.ticket->done.load(); });
}

void SettleRows(Ticket& ticket, size_t rows) {
  ticket.settled += rows;
  if (ticket.settled == ticket.input.rows ||
      (ticket.stops_at_failure && !ticket.failures.empty())) {
    ticket.done = true;
    ticket.waker();
  }
}

void GiveUp(const RowSpan& span, const std::string& error, size_t step = 0) {
  if (span.ticket->done) return;
  span.ticket->failures.push_back({span.begin, error, step});
  SettleRows(*span.ticket, 1);
}

// Cuts a call into smaller ones, from its start.
class CallCutter {
 public:
  explicit CallCutter(const Call& call) : call_(call) {}

  size_t row() const { return row_; }

  Call Take(size_t rows) {
    Call part{.rows = rows, .alone = call_.alone};
    for (row_ += rows; rows > 0;) {
      const RowSpan& span = call_.spans[span_];
      const size_t taken = std::min(rows, span.size() - offset_);
      part.spans.push_back({span.ticket, span.begin + offset_, span.begin + offset_ + taken});
      rows -= taken;
      offset_ += taken;
      if (offset_ < span.size()) continue;
      ++span_;
      offset_ = 0;
    }
    return part;
  }

 private:
  const Call& call_;
  size_t row_ = 0;
  size_t span_ = 0;
  size_t offset_ = 0;
};

// Gives each ticket its results in as few ranges as it can, since each becomes a batch.
class ResultDealer {
 public:
  explicit ResultDealer(const Column* results) : results_(results) {}

  void Deal(const RowSpan& span) {
    if (span.ticket != run_.ticket) Break();
    if (!run_.ticket) run_ = {span.ticket, span.begin, span.begin};
    run_.end += span.size();
  }

  void Break() {
    const RowSpan run = std::exchange(run_, {});
    dealt_ += run.size();
    if (!run.ticket || run.ticket->done) return;
    if (results_ != nullptr)
      run.ticket->results.push_back({results_->Slice(dealt_ - run.size(), dealt_), run.begin});
    SettleRows(*run.ticket, run.size());
  }

 private:
  const Column* results_;  // Null if the rows have none of their own.
  size_t dealt_ = 0;
  RowSpan run_;  // Its size leaves out the rows that failed.
};

}  // namespace

void CallQueue::Add(std::shared_ptr<Ticket> ticket, Moment now) {
  has_worked_ |= ticket->continued;
  ticket->due = now + stage_.function.max_wait.value_or(Duration(0));
  waiting_rows_ += ticket->input.rows;
  waiting_bytes_ += BytesOfRows(*ticket, 0, ticket->input.rows);
  waiting_.push_back(std::move(ticket));
}

size_t CallQueue::WaitingRows() const {
  size_t rows = waiting_rows_;
  for (const Call& call : retries_) rows += call.rows;
  return rows;
}

bool CallQueue::WantsMore() const {
  return waiting_rows_ < stage_.workers * sizer_.rows() &&
         waiting_bytes_ < stage_.workers * sizer_.bytes();
}

bool CallQueue::HasLittle() const {
  return retries_.empty() && waiting_rows_ < sizer_.rows() && !stage_.function.max_wait &&
         sizer_.TimeFor(waiting_rows_) < kRoundTrip;
}

void CallQueue::Flush() {
  for (const auto& ticket : waiting_) ticket->due = {};
}

std::optional<CallQueue::Moment> CallQueue::NextDue(Moment now) const {
  const auto next =
      std::ranges::upper_bound(waiting_, now, {}, [](const auto& ticket) { return ticket->due; });
  return next == waiting_.end() ? std::nullopt : std::optional((*next)->due);
}

bool CallQueue::IsOversize(const Ticket& ticket, size_t row) const {
  return ticket.input.Bytes(row, row + 1) > stage_.function.max_item_bytes;
}

// An oversize row goes alone. Past the size of a call it does so anyway.
size_t CallQueue::RowsBeforeOversize(const Ticket& ticket, size_t most) const {
  if (stage_.function.max_item_bytes >= sizer_.bytes()) return most;
  size_t rows = 0;
  while (rows < most && !IsOversize(ticket, ticket.dispatched + rows)) ++rows;
  return std::max<size_t>(rows, 1);
}

std::optional<Call> CallQueue::Next(size_t worker, bool busy, Moment now) {
  std::erase_if(retries_, IsAbandoned);
  const auto retry = std::ranges::find_if(
      retries_, [&](const Call& call) { return MayTake(*call.spans[0].ticket, worker); });
  if (retry == retries_.end()) return Gather(worker, RowsToTake(worker, now));
  if (retry->alone && busy) return std::nullopt;
  Call call = std::move(*retry);
  retries_.erase(retry);
  return call;
}

size_t CallQueue::RowsToTake(size_t worker, Moment now) const {
  const PythonFunction& function = stage_.function;
  const size_t full = sizer_.rows();
  if (!function.max_wait || waiting_bytes_ >= sizer_.bytes()) return full;
  const auto first =
      std::ranges::find_if(waiting_, [&](const auto& ticket) { return MayTake(*ticket, worker); });
  if (first == waiting_.end() || (*first)->due <= now) return full;

  const bool has_least = function.min_batch > 1 || function.concurrency > 1;
  const size_t least = has_least ? function.min_batch : full;
  if (waiting_rows_ < least) return 0;
  size_t rows = 0;
  for (auto next = first; next != waiting_.end() && rows < full; ++next) {
    if (MayShareACall(**next, **first)) rows += (*next)->input.rows - (*next)->dispatched;
  }
  if (rows < least) return 0;
  return std::min(full, function.concurrency > 1 ? rows / least * least : rows);
}

std::optional<Call> CallQueue::Gather(size_t worker, size_t most_rows) {
  const size_t most_bytes = sizer_.bytes();
  Call call;
  size_t bytes = 0;
  for (auto next = waiting_.begin(); next != waiting_.end() && call.rows < most_rows;) {
    Ticket& ticket = **next;
    if (!MayTake(ticket, worker) ||
        (!call.spans.empty() && !MayShareACall(ticket, *call.spans[0].ticket))) {
      ++next;
      continue;
    }
    const size_t left = ticket.input.rows - ticket.dispatched;
    size_t rows = left;
    if (!ticket.done) {
      rows = RowsThatFit(ticket, std::min(left, most_rows - call.rows),
                         most_bytes - std::min(bytes, most_bytes));
      // Joining arrays takes a copy.
      const bool enough = sizer_.bound_by_memory() && bytes >= most_bytes / 4 &&
                          call.rows >= stage_.function.min_batch;
      if (call.rows > 0 && (rows == 0 || enough)) break;
      rows = RowsBeforeOversize(ticket, std::max<size_t>(rows, 1));
    }
    const RowSpan span{*next, ticket.dispatched, ticket.dispatched + rows};
    const size_t span_bytes = BytesOfRows(ticket, span.begin, span.end);
    ticket.dispatched = span.end;
    waiting_rows_ -= rows;
    waiting_bytes_ -= span_bytes;
    if (IsOversize(ticket, span.begin)) {
      GiveUp(span, fmt::format("the item is larger than the stage's max_item_bytes, which is {}",
                               stage_.function.max_item_bytes));
    } else if (!ticket.done) {
      call.spans.push_back(span);
      call.rows += rows;
      bytes += span_bytes;
    }
    if (rows == left) next = waiting_.erase(next);
    if (WantsMore()) span.ticket->waker();
  }
  if (call.rows == 0) return std::nullopt;
  return call;
}

absl::Status CallQueue::Answered(const Call& call, const CallResults& answer) {
  CallSizer::Sample sample{.rows = call.rows, .time = answer.time, .warm = answer.warm};
  if (answer.results.rows > 0 && !stage_.reduces)
    sample.result_bytes = answer.results.Bytes(0, answer.results.rows);
  for (const RowSpan& span : call.spans)
    sample.bytes += BytesOfRows(*span.ticket, span.begin, span.end);
  if (const RowSpan& first = call.spans[0];
      stage_.reduces && answer.results.rows > 0 && !first.ticket->done)
    first.ticket->results.push_back({answer.results, first.begin});

  CallCutter cutter(call);
  ResultDealer dealer(stage_.reduces ? nullptr : &answer.results);
  const auto succeed_until = [&](size_t end) {
    if (end == cutter.row()) return;
    has_worked_ = true;
    failure_cost_ = failures_in_a_row_ = 0;
    for (const RowSpan& span : cutter.Take(end - cutter.row()).spans) dealer.Deal(span);
  };
  absl::Status status;
  std::vector<Call> again;
  for (auto gap = answer.gaps.begin(); gap != answer.gaps.end(); ++gap) {
    succeed_until(gap->begin);
    // Rows that an outage held up are no suspects, and stay together.
    while (answer.outage && gap->tries == 0 && gap + 1 != answer.gaps.end() &&
           gap[1].begin == gap->end && gap[1].tries == 0) {
      ++gap;
    }
    Call part = cutter.Take(gap->end - cutter.row());
    part.failures = gap->tries + (call.rows == 1 ? call.failures : 0);
    if (gap->tries > 0 && (gap->rejected || part.failures > stage_.function.retries)) {
      GiveUp(part.spans[0], gap->error);
      if (!gap->rejected && !part.spans[0].ticket->replayed)
        status.Update(CountFailure(Fault::kException, gap->error));
    } else {
      dealer.Break();
      sample.rows -= part.rows;
      again.push_back(std::move(part));
    }
  }
  succeed_until(call.rows);
  dealer.Break();
  for (Call& part : std::views::reverse(again)) Return(std::move(part));
  if (sample.rows > 0 && !answer.outage) sizer_.Record(sample);
  return status;
}

absl::Status CallQueue::Failed(Call call, Fault fault, const std::string& error) {
  if (fault == Fault::kFatal) return absl::AbortedError(error);
  ++call.failures;
  if (fault == Fault::kMisaligned && call.spans[0].ticket->stops_at_failure && call.rows > 1) {
    return absl::AbortedError(error);
  }
  // The first crash may have had nothing to do with these rows.
  const bool again = call.rows == 1 ? call.failures <= stage_.function.retries
                                    : fault == Fault::kCrash && call.failures == 1;
  if (again) {
    Return(std::move(call));
  } else if (call.rows > 1) {
    Split(call);
  } else {
    const absl::Status verdict =
        call.spans[0].ticket->replayed ? absl::OkStatus() : CountFailure(fault, error);
    GiveUp(call.spans[0], error, call.step);
    return verdict;
  }
  return absl::OkStatus();
}

absl::Status CallQueue::CountFailure(Fault fault, const std::string& error) {
  ++failures_in_a_row_;
  failure_cost_ += fault == Fault::kCrash ? kCrashCost : 1;
  const std::optional<size_t> limit = stage_.function.max_failures;
  if (limit ? *limit == 0 || failures_in_a_row_ <= *limit
            : failure_cost_ <= kFailureBudget * (has_worked_ ? 10 : 1)) {
    return absl::OkStatus();
  }
  return absl::AbortedError(fmt::format(
      "{}\nThe handler failed on {} items in a row, so the fault is not theirs. If it is, "
      "{} makes them all dead letters. If a service was away, {} waits for it.",
      Trim(error), failures_in_a_row_,
      stage_.is_of_pipeline() ? "max_failures=0" : "--max-failures 0",
      stage_.is_of_pipeline() ? "retry_on=" : "--retry-on"));
}

void CallQueue::Split(const Call& call) {
  const size_t part_rows = (call.rows + kSplitWays - 1) / kSplitWays;
  std::vector<Call> parts;
  for (CallCutter cutter(call); cutter.row() < call.rows;)
    parts.push_back(cutter.Take(std::min(part_rows, call.rows - cutter.row())));
  for (Call& part : std::views::reverse(parts)) {
    part.failures = part.rows > 1 ? 1 : 0;
    Return(std::move(part));
  }
}

void CallQueue::Clear() {
  for (const auto& ticket : std::exchange(waiting_, {})) ticket->waker();
  for (const Call& call : std::exchange(retries_, {})) {
    for (const RowSpan& span : call.spans) span.ticket->waker();
  }
}

}  // namespace headrace::internal
