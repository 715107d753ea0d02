// Calls a pipeline's functions that have state for each key. A row of a call is a key with its
// state, its timer and its items, so workers hold nothing that a crash could lose. A row with no
// items is a timer that fires.

#include <algorithm>
#include <deque>
#include <numeric>
#include <set>
#include <utility>

#include "fmt/format.h"
#include "headrace/internal/panes.h"
#include "pipeline/fused.h"
#include "pipeline/key_rows.h"
#include "python/call_columns.h"
#include "python/key_groups.h"
#include "python/worker_pool.h"
#include "rows/any_text.h"
#include "rows/field.h"

namespace headrace::internal {
namespace {

// At the end of the input, as the engine's own final aggregates.
constexpr Timestamp kLastMoment = kNever - Duration(1);

constexpr std::string_view kNoKey("\0", 1);  // A null.

// Items within one gap of each other are in the same session.
std::optional<Grid> PanesOf(const planned::Call& call) {
  if (!call.has_windows()) return std::nullopt;
  const Duration gap(call.windows().gap());
  return gap > Duration::zero() ? Grid(Tumbling(gap)) : GridOf(call.windows());
}

KeysOf KeysOfCall(const planned::Call& call, const std::shared_ptr<const Layout>& input) {
  planned::Field none;
  none.set_is_null(true);
  return KeysByField(FieldReader(input, call.has_key() ? call.key() : none));
}

class KeyedFunctionsOperator final : public AsyncOperator {
 public:
  KeyedFunctionsOperator(Host& host, planned::Call call, std::shared_ptr<const Layout> input,
                         std::shared_ptr<const Layout> results)
      : AsyncOperator(host),
        host_(host),
        stage_(host.info().node.python.value()),
        call_(std::move(call)),
        input_(std::move(input)),
        results_(std::move(results)),
        keys_of_(KeysOfCall(call_, input_)),
        panes_(PanesOf(call_)),
        failures_(host) {}

  ~KeyedFunctionsOperator() override {
    if (ticket_) ticket_->done = true;
  }

  void RestoreOwn(std::string_view value) override { watermark_ = Decode<Timestamp>(value); }
  void Save(StateWriter& state) override {
    if (states_.changed() && watermark_ != kNoTime) state.PutOwn(Encode(watermark_));
    states_.Save(state);
  }

  void Open() override { Settle(0); }

  bool HasRoom() const override { return batches_.empty(); }
  void Push(BatchPtr batch) override {
    if (host_.replaying()) replayed_.insert(batch.get());
    batches_.push_back(std::move(batch));
  }

  bool EmitNext() override {
    Batch& batch = *batches_.front();
    if (!ticket_) {
      Group(batch);
      StartRound(batch);
    }
    while (ticket_->done) {
      FinishRound(&batch);
      if (groups_.empty()) {
        EmitResults(&batch);
        Settle(batch.MemoryBytes());
        replayed_.erase(&batch);
        batches_.pop_front();
        Wake();
        return true;
      }
      StartRound(batch);
    }
    RequirePool(host_.pool());
    return false;
  }

  // While a batch is in a call, the reminders wait for its end.
  void Wake() override {
    if (ticket_ || states_.next_reminder() == kNever) return;
    if (host_.crowded() && batches_.empty()) {
      context().WakeAt(context().Now() + kCrowdedPause);
    } else {
      FireReminders(/*at_end=*/false);
    }
  }

  Due EmitDue(Signal signal) override {
    if (signal.kind == Signal::Kind::kWatermark) watermark_ = std::max(watermark_, signal.time);
    const bool at_end = signal.kind == Signal::Kind::kEnd;
    // A batch that waits must not overtake timers, so they cannot leave in steps then.
    while (FireTimers(at_end) || (at_end && FireReminders(at_end))) {
      if (batches_.empty()) return Due::kMore;
    }
    return Due::kDone;
  }

 private:
  void Group(Batch& batch) {
    if (IsReplayed(batch)) {
      for (uint32_t row = 0; row < batch.size(); ++row)
        groups_.push_back({.key = kNoKey, .items = {row}, .ends = {1}});
      return;
    }
    keys_ = keys_of_(batch);
    groups_ = GroupByKey(batch, keys_, states_, context());
  }

  // These two return whether any were due.
  bool FireTimers(bool at_end) {
    std::vector<Cell*> cells;
    fired_.clear();
    while (cells.size() < kStepItems) {
      const auto [cell, time] = states_.PopTimer(at_end ? kNever : watermark_);
      if (cell == nullptr) break;
      cells.push_back(cell);
      fired_[cell] = time;
    }
    if (call_.state() == planned::Call::TIMERS) {
      CallTimers(cells, kTimerFires + (at_end ? kInputEnds : 0));
    } else {
      for (Cell* cell : cells) states_.Erase(*cell);
    }
    Settle(0);
    return !cells.empty();
  }

  bool FireReminders(bool at_end) {
    const std::vector<Cell*> cells = states_.PopReminders(at_end ? kNever : context().Now());
    fired_.clear();
    CallTimers(cells, kReminderFires + (at_end ? kInputEnds : 0));
    Settle(0);
    return !cells.empty();
  }

  // The thread waits for their call, since no signal may pass them.
  void CallTimers(const std::vector<Cell*>& cells, int occasion) {
    for (Cell* cell : cells)
      groups_.push_back({.key = states_.KeyOf(*cell), .cell = cell, .ends = {0, 0}});
    // A key whose timer has crashed its worker gets a second round, to go on with its others.
    for (const int round : {occasion, occasion + kCrashedBefore}) {
      if (groups_.empty()) return;
      MakeTicket(nullptr, round);
      SubmitAndWait(host_.pool(), ticket_);
      FinishRound(nullptr);
      EmitResults(nullptr);
    }
  }

  void Settle(size_t input_bytes) {
    states_.Account(input_bytes);
    context().WakeAt(states_.next_reminder());
  }

  // An item's time, its pane, and when nothing more can join that pane.
  void AddTimes(Timestamp time, std::span<Column> out) const {
    time = panes_ && IsMarkedLate(time) ? kNoTime : Unmarked(time);
    Timestamp pane;
    Timestamp closes = kLastMoment;
    if (time != kNoTime && panes_) {
      pane = PaneOf(*panes_, time).first;
      closes = FirstEndAfter(*panes_, time);
      if (call_.windows().gap() > 0 ? time < watermark_ : closes <= watermark_) time = kNoTime;
    }
    AddScalar(out[0],
              time == kNoTime && call_.state() == planned::Call::TIMERS ? watermark_ : time);
    AddScalar(out[1], pane);
    AddScalar(out[2], closes);
  }

  void StartRound(Batch& batch) {
    const bool replayed = replayed_.contains(&batch);
    MakeTicket(&batch, (replayed ? kReplayed : 0) + (IsReplayed(batch) ? kAtLaterStep : 0));
    ticket_->replayed = replayed;
    ticket_->waker = context().Waker();
    ticket_->done = groups_.empty();
    if (!groups_.empty()) host_.pool().Submit(ticket_);
  }

  // Without a batch, of timers.
  void MakeTicket(Batch* batch, int occasion) {
    ticket_ = std::make_shared<Ticket>();
    Column& input = ticket_->input = Column(*stage_.input, groups_.size());
    Column& lists = input.parts[kItemsIn];
    std::vector<Column>& fields = lists.parts[0].parts;
    std::vector<uint32_t> sent;
    KeyRow row{.watermark = watermark_, .clock = context().Now(), .occasion = occasion};
    for (const KeyGroup& group : groups_) {
      row.key = group.key;
      if (group.cell == nullptr) {
        row.state = batch->column().parts[1][group.items[0]];
      } else {
        row.state = group.cell->state<std::string>();
        row.timer = (occasion & kTimerFires) != 0 ? fired_.at(group.cell) : group.cell->timer;
      }
      row.AddTo(input);
      sent.insert(sent.end(), group.next().begin(), group.next().end());
      lists.offsets.Add<uint64_t>(sent.size());
    }
    if (batch != nullptr) {
      for (size_t i = 0; i + 3 < fields.size(); ++i) {
        if (!IsReplayed(*batch)) fields[i] = ColumnsIn(batch->column())[i].Select(sent);
        while (fields[i].rows < sent.size()) fields[i].AddBlank();
      }
      for (const uint32_t item : sent) AddTimes(batch->times[item], std::span(fields).last(3));
    }
    lists.rows = input.rows;
    ticket_->continued = host_.continued();
  }

  void FinishRound(Batch* batch) {
    ticket_->Sort();
    for (const RowFailure& failure : ticket_->failures) {
      KeyGroup& group = groups_[failure.row];
      if (group.HalveCall()) continue;
      batch == nullptr ? failures_.Add(failure.step, ShownText(ReadAny(group.key)), failure.error)
                       : failures_.AddCrash(failure, *input_, *batch, group.next()[0]);
      group.FinishCall();
    }
    for (const ResultRange& range : ticket_->results) {
      const std::vector<Column>& results = range.results.parts;
      const Column& lists = results[kResultsOut];
      if (answers_.type == nullptr) answers_ = Column(*lists.parts[0].type);
      AppendRows(answers_, lists.parts[0], lists.Offset(0), lists.Offset(lists.rows));
      for (size_t row = 0; const size_t number : ticket_->RowsOf(range)) {
        KeyGroup& group = groups_[number];
        failures_.AddFrom(results[kFailuresOut], row, batch, group.next());
        if (group.cell != nullptr)
          SetState(*group.cell, results[kStateOut][row],
                   ItemAt<Timestamp>(results[kTimerOut], row));
        if (const auto reminder = ItemAt<Timestamp>(results[kReminderOut], row); reminder != kNever)
          states_.Remind(group.key, reminder);
        for (size_t i = lists.Offset(row); i < lists.Offset(row + 1); ++i) {
          const auto item = ItemAt<size_t>(lists.parts[0].parts[0], i);
          if (batch != nullptr && item >= group.next().size()) throw DecodeError();
          sources_.push_back(batch == nullptr ? static_cast<uint32_t>(number) : group.next()[item]);
        }
        batch == nullptr ? group.ends.clear() : group.FinishCall();
        ++row;
      }
    }
    std::erase_if(groups_, [](const KeyGroup& group) { return group.finished(); });
  }

  void SetState(Cell& cell, std::string_view state, Timestamp timer) {
    const bool is_gone = state.empty() && timer == kNever;
    cell.erased = false;
    cell.state<std::string>() = state;
    is_gone ? states_.Erase(cell) : states_.SetTimer(cell, timer);
  }

  // In the order of the items.
  void EmitResults(Batch* batch) {
    ticket_.reset();
    failures_.PassOn();
    const Column unsorted = std::exchange(answers_, {});
    std::vector<uint32_t> sources = std::exchange(sources_, {});
    if (sources.empty()) return;
    std::vector<uint32_t> order(sources.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](uint32_t i) { return sources[i]; });
    std::ranges::sort(sources);
    std::vector<Column> columns = unsorted.Select(order).parts;
    Times times;
    for (size_t row = 0; row < sources.size(); ++row) {
      const auto time = ItemAt<Timestamp>(columns[1], row);
      const Timestamp of_item = batch == nullptr ? time : batch->times[sources[row]];
      times.Add(row, time == Unmarked(of_item) ? of_item : time);
    }
    columns.erase(columns.begin(), columns.begin() + 2);
    for (size_t i = call_.passes() ? input_->item_columns() : 0; i-- > 0;)
      columns.insert(columns.begin(), ColumnsIn(batch->column())[i].Select(sources));
    context().Emit(Batch::Of(results_->Join(std::move(columns)), std::move(times)));
  }

  Host& host_;
  const PythonStage& stage_;
  const planned::Call call_;
  const std::shared_ptr<const Layout> input_;
  const std::shared_ptr<const Layout> results_;
  const KeysOf keys_of_;
  const std::optional<Grid> panes_;
  Failures failures_;
  PickledState pickled_;
  StateTable states_{pickled_, StateTable::Timers::kWith, &host_.state_store()};
  Timestamp watermark_ = kNoTime;

  std::deque<BatchPtr> batches_;
  std::set<const Batch*> replayed_;  // Among those.
  // These are of the oldest batch, or of the timers that fire.
  Keys keys_;
  std::vector<KeyGroup> groups_;
  absl::flat_hash_map<const Cell*, Timestamp> fired_;
  std::shared_ptr<Ticket> ticket_;
  Column answers_;  // Each has its item's place in its call, its time, and then its own columns.
  std::vector<uint32_t> sources_;  // The item of each answer.
};

std::string StateTypeOf(const planned::Call& call) {
  const std::string start = call.has_key() ? "keys to " : "one ";
  if (call.state() != planned::Call::TOTALS)
    return start + (call.state() == planned::Call::EXPIRING ? "Python object that expires"
                                                            : "Python object");
  const planned::Windows& windows = call.windows();
  if (windows.has_calendar()) return start + "Python totals in " + GridOf(windows).calendar->name();
  return fmt::format("{}Python totals in panes of {}, {}, {} and {}", start, windows.size(),
                     windows.slide(), windows.origin(), windows.gap());
}

}  // namespace

Flow AddKeyedCall(const NodeBuild& build) {
  const planned::Call& call = build.node.call();
  std::vector<std::string> items = build.input->TypeNames();
  items.insert(items.end(), 3, "i64");
  std::vector<std::string> results = ReturnedTypes(call);
  results.insert(results.begin(), 2, "i64");
  PythonStage stage = StageOfCall(build);
  stage.input =
      &TupleOf({"bytes", "bytes", "i64", "i64", "i64", "i64", "bytes", StructLists(items)});
  stage.output = &TupleOf({"bytes", "i64", "i64", StructLists(results), kFailureLists});
  const Flow& input = build.inputs.at(0);
  Node node{.kind = call.steps(0).kind(),
            .inputs = {call.has_key() ? input.EdgeBy(Routing::kByKey, KeysOfCall(call, build.input))
                                      : input.EdgeBy(Routing::kGlobal)},
            .make = FactoryOf<KeyedFunctionsOperator>(call, build.input, build.layout),
            .state_type = StateTypeOf(call),
            .state_shape = call.state_shape(),
            .evolve = EvolveInPython,
            .has_table = true,
            .saved_time = Node::SavedTime::kWatermark,
            .python = stage};
  if (call.state() == planned::Call::EXPIRING || call.state() == planned::Call::TIMERS)
    node.windows = kEveryTimer;
  return input.Then(std::move(node), build.layout->type());
}

}  // namespace headrace::internal
