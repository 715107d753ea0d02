// A Python stage whose state the engine keeps. A key's state travels with its items and comes back
// with their results, so workers hold nothing that a crash could lose.
//
// A call's results take the time of its last item. So that windows do not depend on batching, the
// items of a call all lie in one pane of each window downstream.

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "format/value_type.h"
#include "headrace/internal/panes.h"
#include "operators/host.h"
#include "python/call_columns.h"
#include "python/key_groups.h"
#include "python/worker_pool.h"

namespace headrace::internal {
namespace {

class KeyedPythonOperator final : public AsyncOperator {
 public:
  KeyedPythonOperator(Host& host, KeysOf keys_of, const std::string& key_type,
                      const ValueType* result_type)
      : AsyncOperator(host),
        host_(host),
        node_(host.info().node),
        input_type_(*node_.python.value().input),
        pool_(host.pool()),
        keys_of_(std::move(keys_of)),
        key_type_(ValueType::Parse(key_type)),
        result_type_(*result_type) {}

  ~KeyedPythonOperator() override {
    if (ticket_) ticket_->done = true;
  }

  bool HasRoom() const override { return batches_.empty(); }
  void Push(BatchPtr batch) override {
    if (host_.replaying()) replayed_.insert(batch.get());
    batches_.push_back(std::move(batch));
  }

  bool EmitNext() override {
    if (!ticket_) Begin(*batches_.front());
    while (ticket_->done) {
      FinishRound();
      if (groups_.empty()) {
        Finish(*batches_.front());
        replayed_.erase(batches_.front().get());
        batches_.pop_front();
        return true;
      }
      StartRound();
    }
    const absl::Status status = pool_.status();
    if (!status.ok()) throw std::runtime_error(MessageOf(status));
    return false;
  }

  void Save(StateWriter& writer) override { states_.Save(writer); }

 private:
  // The results of one call of the handler, which take the place and the time of its last item.
  struct Answer {
    size_t item = 0;
    size_t range = 0;  // In `ranges_`.
    size_t row = 0;
  };

  void Begin(Batch& batch) {
    keys_ = keys_of_(batch);
    groups_ = GroupByKey(batch, keys_, states_, context());
    for (KeyGroup& group : groups_) {
      if (node_.windows_ahead.empty() || !batch.times.each()) continue;
      for (size_t i = group.items.size() - 1; i > 0; --i) {
        if (!SharePanes(batch.times[group.items[i - 1]], batch.times[group.items[i]]))
          group.ends.push_back(i);
      }
    }
    StartRound();
  }

  bool SharePanes(Timestamp a, Timestamp b) const {
    if (a == kNoTime || b == kNoTime) return a == b;
    return std::ranges::all_of(node_.windows_ahead, [&](const Grid& windows) {
      return PaneOf(windows, a) == PaneOf(windows, b);
    });
  }

  void StartRound() {
    ticket_ = std::make_shared<Ticket>();
    Column& input = ticket_->input = Column(input_type_, groups_.size());
    Column& lists = input.parts[2];
    const Column& items = batches_.front()->column();
    for (const KeyGroup& group : groups_) {
      input.parts[0].AddString(key_type_.ToJson(group.key));
      input.parts[1].AddString(group.cell->state<std::string>());
      for (const size_t item : group.next()) lists.parts[0].AddString(items[item]);
      lists.offsets.Add<uint64_t>(lists.parts[0].rows);
    }
    input.rows = lists.rows = groups_.size();
    ticket_->waker = context().Waker();
    ticket_->continued = host_.continued();
    ticket_->replayed = replayed_.contains(batches_.front().get());
    if (groups_.empty()) {
      ticket_->done = true;
    } else {
      pool_.Submit(ticket_);
    }
  }

  void FinishRound() {
    ticket_->Sort();
    for (const RowFailure& failure : ticket_->failures) {
      KeyGroup& group = groups_[failure.row];
      if (group.HalveCall()) continue;
      context().RejectRow(*batches_.front(), group.next()[0], failure.error);
      group.FinishCall();
    }
    for (const ResultRange& range : ticket_->results) {
      const Column& results = range.results;
      const std::vector<size_t> group_numbers = ticket_->RowsOf(range);
      for (size_t row = 0; row < results.rows; ++row) {
        KeyGroup& group = groups_[group_numbers[row]];
        SetState(*group.cell, results.parts[1][row]);
        answers_.push_back({group.next().back(), ranges_.size(), row});
        group.FinishCall();
      }
      ranges_.push_back(results.parts[0]);
    }
    std::erase_if(groups_, [](const KeyGroup& group) { return group.finished(); });
  }

  void SetState(Cell& cell, std::string_view state) {
    cell.erased = false;
    cell.state<std::string>() = state;
    if (state.empty()) states_.Erase(cell);
  }

  void Finish(const Batch& batch) {
    ticket_.reset();
    keys_ = {};
    states_.Account(batch.MemoryBytes());
    std::ranges::sort(answers_, {}, &Answer::item);
    Column out(result_type_, answers_.size());
    Times times;
    for (const Answer& answer : std::exchange(answers_, {})) {
      const Column& lists = ranges_[answer.range];
      for (size_t i = lists.Offset(answer.row); i < lists.Offset(answer.row + 1); ++i) {
        times.Add(out.rows, batch.times[answer.item]);
        out.AddString(lists.parts[0][i]);
      }
    }
    ranges_.clear();
    context().Emit(Batch::Of(std::move(out), std::move(times)));
  }

  Host& host_;
  const Node& node_;
  const ValueType& input_type_;
  WorkerPool& pool_;
  KeysOf keys_of_;
  ValueType key_type_;
  const ValueType& result_type_;
  PickledState pickled_;
  StateTable states_{pickled_, StateTable::Timers::kWithout, &host_.state_store()};

  std::deque<BatchPtr> batches_;
  std::set<const Batch*> replayed_;  // Among those.
  // These are of the oldest batch.
  Keys keys_;
  std::vector<KeyGroup> groups_;
  std::shared_ptr<Ticket> ticket_;
  std::vector<Column> ranges_;  // Lists of results.
  std::vector<Answer> answers_;
};

}  // namespace

Flow CallKeyedPython(const Flow& input, const PythonCall& call, const ValueType& key_type) {
  const PythonStage stage{.function = call.function,
                          .style = call.style,
                          .input = &TupleOf({"bytes", "bytes", "[" + input.type().name + "]"}),
                          .output = &TupleOf({"[" + call.result_type.name + "]", "bytes"})};
  return input.Then(
      {.kind = "python-stateful",
       .inputs = {input.EdgeBy(&key_type == &TypeOf<NoKey>() ? Routing::kGlobal : Routing::kByKey,
                               call.keys)},
       .make = FactoryOf<KeyedPythonOperator>(call.keys, key_type.name, &call.result_type),
       .state_type = key_type.name + " to a Python object",
       .has_table = true,
       .python = stage},
      call.result_type);
}

}  // namespace headrace::internal
