// A stateless Python stage of a C++ job.

#include <utility>

#include "format/value_type.h"
#include "operators/host.h"
#include "python/call_columns.h"
#include "python/call_operator.h"

namespace headrace::internal {
namespace {

class PythonOperator final : public CallOperator {
 public:
  struct Settings {
    const ValueType* result_type = nullptr;
    BatchPtr (*pack)(Batch&) = nullptr;
    BatchPtr (*unpack)(Batch&) = nullptr;
    bool by_instance = false;  // All items of one instance go to the same worker.
  };

  PythonOperator(Host& host, const Settings& settings)
      : CallOperator(host, {.one_worker = settings.by_instance,
                            .apart = host.info().node.python->reduces,
                            .stops_at_failure = !host.info().keeps_dead_letters}),
        stage_(host.info().node.python.value()),
        settings_(settings) {}

  void Push(BatchPtr batch) override {
    const BatchPtr packed = settings_.pack != nullptr ? settings_.pack(*batch) : nullptr;
    const Column& items = (packed ? packed : batch)->column();
    Column input = items.type == stage_.input ? items : JoinColumns(*stage_.input, {items});
    Submit(std::move(batch), std::move(input));
  }

 private:
  void EmitResults(Batch& input, Ticket& ticket) override {
    for (const RowFailure& failure : ticket.failures) {
      // Map-reduce has no item to blame: a row is a whole batch of its objects.
      if (stage_.style == PythonStyle::kWholeList) throw std::runtime_error(failure.error);
      context().RejectRow(input, failure.row, failure.error);
    }
    for (ResultRange& range : ticket.results) {
      const Times times = stage_.reduces ? Times() : TimesOf(range, input.times, ticket);
      BatchPtr items = ItemsOfResults(std::move(range.results), *settings_.result_type, times);
      context().Emit(settings_.unpack != nullptr ? settings_.unpack(*items) : std::move(items));
    }
  }

  static Times TimesOf(const ResultRange& range, const Times& all, const Ticket& ticket) {
    if (ticket.failures.empty() || !all.each())
      return all.Slice(range.row, range.row + range.results.rows);
    Times times;
    for (size_t index = 0; const size_t row : ticket.RowsOf(range)) times.Add(index++, all[row]);
    return times;
  }

  const PythonStage& stage_;
  const Settings settings_;
};

}  // namespace

Flow CallPython(const Flow& input, const PythonCall& call) {
  const PythonOperator::Settings settings{
      .result_type = call.result_fields != nullptr ? call.result_fields : &call.result_type,
      .pack = call.pack,
      .unpack = call.unpack,
      .by_instance = call.keys || call.style == PythonStyle::kWholeList};
  const ValueType& result = *settings.result_type;
  const PythonStage stage{
      .function = call.function,
      .style = call.style,
      .input = &ColumnsOf(call.input_fields != nullptr ? *call.input_fields : input.type()),
      .output = call.style == PythonStyle::kFlatMap ? &TupleOf({"[" + result.name + "]"})
                                                    : &ColumnsOf(result),
      .reduces = call.style == PythonStyle::kReduceColumns};
  return input.Then(
      {.kind = "python",
       .inputs = {input.EdgeBy(call.keys ? Routing::kByKey : Routing::kForward, call.keys)},
       .make = FactoryOf<PythonOperator>(settings),
       .python = stage},
      call.result_type);
}

}  // namespace headrace::internal
