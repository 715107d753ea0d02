#include "pipeline/fused.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "pipeline/revival.h"
#include "python/worker_pool.h"

namespace headrace::internal {
namespace {

const ValueType& FailureType() {
  static const ValueType& type = TypeNamed("failures", "(i64,str,str,bytes)");
  return type;
}

// The type's name, the data and the time of a Replayable.
using PassedLetter = std::optional<std::tuple<std::string, std::string, Timestamp>>;

class FusedOperator final : public Operator {
 public:
  FusedOperator(Host& host, int64_t step) : Operator(host), step_(step) {}

  void Push(BatchPtr batch) override {
    if (&batch->type() == &FailureType()) {
      const std::vector<Column>& fields = batch->column().parts;
      std::vector<uint32_t> others;
      for (uint32_t row = 0; row < batch->size(); ++row) {
        if (ItemAt<int64_t>(fields[0], row) == step_) {
          Reject(fields[1][row], fields[2][row], Decode<PassedLetter>(fields[3][row]));
        } else {
          others.push_back(row);
        }
      }
      batch = batch->Select(others);
    }
    context().Emit(std::move(batch));
  }

 private:
  void Reject(std::string_view item, std::string_view error, PassedLetter letter) {
    if (!letter) {
      context().Reject(item, error);
      return;
    }
    auto& [type, data, time] = *letter;
    context().RejectForNow(item, error, {type, std::move(data), time});
  }

  const int64_t step_;
};

}  // namespace

BatchPtr AtStep(size_t step, Batch& letters) {
  Column rows = letters.column();
  Column values(*rows.parts[1].type, rows.rows);
  for (size_t row = 0; row < rows.rows; ++row)
    values.AddString(Encode(uint64_t{step}).append(rows.parts[1][row]));
  rows.parts[1] = std::move(values);
  return Batch::Of(std::move(rows), letters.times);
}

void Failures::Add(size_t step, std::string_view item, std::string_view error,
                   std::optional<Replayable> replayable) {
  const std::string shown_item = host_.pool().Redact(item);
  const std::string shown_error = host_.pool().Redact(error);
  if (step == 0) {
    replayable ? host_.RejectForNow(shown_item, shown_error, *std::move(replayable))
               : host_.Reject(shown_item, shown_error);
    return;
  }
  PassedLetter letter;
  if (replayable) letter.emplace(replayable->type, std::move(replayable->data), replayable->time);
  if (later_.rows == 0) later_ = Column(FailureType());
  AddCell(later_.parts[0], planned::Type::INTEGER, Any::Integer(static_cast<int64_t>(step)));
  later_.parts[1].AddString(shown_item);
  later_.parts[2].AddString(shown_error);
  later_.parts[3].AddString(Encode(letter));
  ++later_.rows;
}

void Failures::AddCrash(const RowFailure& failure, const Layout& input, Batch& items, size_t row) {
  if (!IsReplayed(items)) {
    Add(failure.step, input.Describe(items.column(), row), failure.error, items.ForReplay(row));
    return;
  }
  // It stays a letter of the step at which it entered.
  std::string_view value = items.column().parts[1][row];
  const uint64_t step = Wire<uint64_t>::Take(value);
  Add(step, items.column().parts[0][row], failure.error,
      Replayable{.data = std::string(value), .time = items.times[row]});
}

void Failures::AddFrom(const Column& lists, size_t list, Batch* items,
                       std::span<const uint32_t> rows) {
  const std::vector<Column>& fields = lists.parts[0].parts;
  for (size_t i = lists.Offset(list); i < lists.Offset(list + 1); ++i) {
    const auto place = ItemAt<int64_t>(fields[3], i);
    std::string_view value = fields[4][i];
    std::optional<Replayable> replayable;
    if (place >= 0) {
      if (place >= std::ssize(rows) || IsReplayed(*items)) throw DecodeError();
      replayable = items->ForReplay(rows[place]);
    } else if (!value.empty()) {
      const Timestamp time = host_.info().node.python->is_keyed() ? Wire<Timestamp>::Take(value)
                                                                  : items->times[rows[0]];
      replayable = {.data = std::string(value), .time = time};
    }
    Add(ItemAt<int64_t>(fields[0], i), fields[1][i], fields[2][i], std::move(replayable));
  }
}

void Failures::PassOn() {
  if (later_.rows > 0) host_.Emit(Batch::Of(std::exchange(later_, {})));
}

std::string StructLists(const std::vector<std::string>& fields) {
  return "[" + TupleName(fields, {}) + "]";
}

std::vector<std::string> ReturnedTypes(const planned::Call& call) {
  return call.passes() ? std::vector<std::string>(call.results().extras(), "bytes")
                       : Layout(call.results()).TypeNames();
}

PythonFunction PythonOf(const NodeBuild& build) {
  const planned::Python& python = build.message.python();
  PythonFunction function{.base_dir = python.base_dir().empty()
                                          ? build.folder / "empty"
                                          : std::filesystem::path(python.base_dir()),
                          .module = "pipeline",
                          .function = build.node.name(),

                          .environment = {python.environment().begin(), python.environment().end()},
                          .arguments = {build.folder, std::to_string(build.plan.nodes.size())},
                          .env_file = python.env_file(),
                          .secrets = {python.secrets().begin(), python.secrets().end()},
                          .python = python.python()};
  if (access(python.executable().c_str(), X_OK) == 0)
    function.environment["HEADRACE_PYTHON"] = python.executable();
  return function;
}

PythonStage StageOfCall(const NodeBuild& build) {
  const planned::Call& call = build.node.call();
  const planned::Python& python = build.message.python();
  PythonFunction function = PythonOf(build);
  function.max_memory_bytes = call.max_memory();
  for (const planned::Step& step : call.steps()) {
    if (step.has_retries()) function.retries = static_cast<int>(step.retries());
    if (step.has_max_failures()) function.max_failures = step.max_failures();
  }
  if (call.has_min_batch()) function.min_batch = call.min_batch();
  if (call.has_max_batch()) function.max_batch = call.max_batch();
  if (call.has_max_wait()) function.max_wait = Duration(call.max_wait());
  if (call.has_timeout()) function.timeout = Duration(call.timeout());
  if (call.has_concurrency()) function.concurrency = call.concurrency();
  if (call.has_retry_for()) function.retry_for = Duration(call.retry_for());
  if (call.has_threads()) function.threads = call.threads();
  if (call.has_max_item_bytes()) function.max_item_bytes = call.max_item_bytes();
  const bool is_keyed = call.state() != planned::Call::NONE;
  PythonStage stage{.function = std::move(function),
                    .style = is_keyed ? PythonStyle::kKeyedPipeline : PythonStyle::kPipeline,
                    .workers = call.workers()};
  // State over the whole stream keeps one worker busy.
  if (!python.debugger().empty() || (is_keyed && !call.has_key())) stage.workers = 1;
  if (!python.debugger().empty()) stage.function.timeout = {};
  return stage;
}

Flow AddFused(const NodeBuild& build) {
  const size_t head = HeadOf(build.message, build.plan.nodes.size());
  const size_t step = build.plan.nodes.size() - head;
  const planned::Call& call = build.message.nodes(static_cast<int>(head)).call();
  return build.inputs.at(0).Then({.kind = "fused",
                                  .make = FactoryOf<FusedOperator>(static_cast<int64_t>(step)),
                                  .writer = WriterOf(call.steps(static_cast<int>(step)))},
                                 build.layout->type());
}

}  // namespace headrace::internal
