// Calls a pipeline's stateless functions. Each row comes back with a list of its results and one of
// its failures.

#include <algorithm>
#include <array>
#include <utility>

#include "headrace/internal/panes.h"
#include "pipeline/fused.h"
#include "python/call_columns.h"
#include "python/call_operator.h"
#include "rows/field.h"

namespace headrace::internal {
namespace {

bool KeepsDeadLetters(const planned::Call& call) {
  return std::any_of(call.steps().begin(), call.steps().end(),
                     std::mem_fn(&planned::Step::keeps_dead_letters));
}

class FunctionsOperator final : public CallOperator {
 public:
  FunctionsOperator(Host& host, const planned::Call& call, std::shared_ptr<const Layout> input,
                    std::shared_ptr<const Layout> results)
      : CallOperator(host, {.one_worker = call.has_key(),
                            .apart = call.by_batch(),
                            .stops_at_failure = !KeepsDeadLetters(call)}),
        host_(host),
        keeps_dead_letters_(KeepsDeadLetters(call)),
        node_(host.info().node),
        passes_(call.passes()),
        by_batch_(call.by_batch()),
        input_(std::move(input)),
        results_(std::move(results)),
        failures_(host) {}

  void Push(BatchPtr batch) override {
    Column blanks;
    if (IsReplayed(*batch)) {
      blanks = Column(input_->type());
      for (size_t row = 0; row < batch->size(); ++row) blanks.AddBlank();
    }
    const std::span<const Column> given = ColumnsIn(IsReplayed(*batch) ? blanks : batch->column());
    std::vector<Column> columns(given.begin(), given.end());
    if (by_batch_) columns.push_back(PanesOf(*batch));
    if (keeps_dead_letters_) columns.push_back(ReplaysOf(*batch));
    Submit(std::move(batch), JoinColumns(*node_.python->input, std::move(columns)));
  }

 private:
  // Empty for each row that is no dead letter.
  Column ReplaysOf(Batch& batch) const {
    if (IsReplayed(batch)) return batch.column().parts[1];
    Column marks(TypeOf<Bytes>(), batch.size());
    const std::string_view mark = host_.replaying() ? kReplayedRow : "";
    for (size_t row = 0; row < batch.size(); ++row) marks.AddString(mark);
    return marks;
  }

  void AddFailures(Batch& items, const Ticket& ticket, const ResultRange& range) {
    const Column& lists = range.results.parts[1];
    if (lists.Offset(0) == lists.Offset(lists.rows)) return;
    for (size_t list = 0; const size_t row : ticket.RowsOf(range))
      failures_.AddFrom(lists, list++, &items, std::array{static_cast<uint32_t>(row)});
  }

  // A function of batches gets only items that every window downstream treats alike, so it does not
  // matter which of their times a result takes.
  Column PanesOf(const Batch& batch) const {
    Column panes(TypeOf<int64_t>(), batch.size());
    std::pair pane(kNoTime, node_.windows_ahead.empty() ? kNever : kNoTime);
    for (size_t row = 0; row < batch.size(); ++row) {
      if (const Timestamp time = batch.times[row]; time < pane.first || time >= pane.second) {
        pane = {kNoTime, time == kNoTime ? kNoTime : kNever};
        for (size_t i = 0; time != kNoTime && i < node_.windows_ahead.size(); ++i) {
          const auto [start, end] = PaneOf(node_.windows_ahead[i], time);
          pane = {std::max(pane.first, start), std::min(pane.second, end)};
        }
      }
      panes.values.Add(pane.first);
    }
    panes.rows = batch.size();
    return panes;
  }

  void EmitResults(Batch& items, Ticket& ticket) override {
    for (const RowFailure& failure : ticket.failures)
      failures_.AddCrash(failure, *input_, items, failure.row);
    for (const ResultRange& range : ticket.results) AddFailures(items, ticket, range);
    failures_.PassOn();
    for (const ResultRange& range : ticket.results) {
      const Column& lists = range.results.parts[0];
      std::vector<Column> columns =
          lists.parts[0].Slice(lists.Offset(0), lists.Offset(lists.rows)).parts;
      if (!passes_ && !items.times.each()) {
        context().Emit(Batch::Of(results_->Join(std::move(columns)), items.times));
        continue;
      }
      std::vector<uint32_t> sources;
      sources.reserve(lists.rows);
      for (size_t row = 0; const size_t source : ticket.RowsOf(range)) {
        for (size_t left = lists.Offset(row + 1) - lists.Offset(row); left > 0; --left)
          sources.push_back(static_cast<uint32_t>(source));
        ++row;
      }
      Times times;
      for (size_t i = 0; i < sources.size(); ++i) times.Add(i, items.times[sources[i]]);
      for (size_t i = passes_ ? input_->item_columns() : 0; i-- > 0;)
        columns.insert(columns.begin(), ColumnsIn(items.column())[i].Select(sources));
      context().Emit(Batch::Of(results_->Join(std::move(columns)), std::move(times)));
    }
  }

  Host& host_;
  const bool keeps_dead_letters_;
  const Node& node_;
  const bool passes_;
  const bool by_batch_;
  const std::shared_ptr<const Layout> input_;
  const std::shared_ptr<const Layout> results_;
  Failures failures_;
};

}  // namespace

Flow AddCall(const NodeBuild& build) {
  const planned::Call& call = build.node.call();
  std::vector<std::string> columns = build.input->TypeNames();
  if (call.by_batch()) columns.emplace_back("i64");
  if (KeepsDeadLetters(call)) columns.emplace_back("bytes");
  PythonStage stage = StageOfCall(build);
  stage.input = &TupleOf(columns);
  stage.output = &TupleOf({StructLists(ReturnedTypes(call)), kFailureLists});
  const Flow& input = build.inputs.at(0);
  return input.Then(
      {.kind = "python",
       .inputs = {call.has_key() ? input.EdgeBy(Routing::kByKey,
                                                KeysByField(FieldReader(build.input, call.key())))
                                 : input.EdgeBy(Routing::kForward)},
       .make = FactoryOf<FunctionsOperator>(call, build.input, build.layout),
       .writer = WriterOf(call.steps(0)),
       .python = stage},
      build.layout->type());
}

}  // namespace headrace::internal
