// Reads topics and the journals of maps, and looks keys up in maps.

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include "connectors/log/loss.h"
#include "fmt/format.h"
#include "format/bookmark.h"
#include "format/names.h"
#include "format/value_type.h"
#include "headrace/internal/enrich.h"
#include "headrace/internal/readers.h"
#include "operators/host.h"
#include "runtime/job_store.h"

namespace headrace::internal {
namespace {

class StoredLogReader final : public BatchReader {
 public:
  StoredLogReader(Split& split, const std::string& log, const ValueType& type, StartFrom start,
                  OnLoss on_loss)
      : split_(split), host_(split.internal_host()), log_(log), type_(type), on_loss_(on_loss) {
    const LogRange range = OrThrow(host_.store().Range(log));
    unit_ = range.counts_items ? "items" : "Kafka offsets";
    if (range.begin < range.end) backlog_end_ = range.end;
    if (const auto& saved = split.position()) place_ = Decode<Place>(*saved);
    if (place_.log != range.origin + log) {
      place_ = {range.origin + log, start == StartFrom::kOldest ? range.begin : range.end};
    }
    cursor_ = host_.store().Follow(log, place_.entry, host_.Waker());
  }

  Reading Read(size_t max_items) override {
    Column items(type_);
    const ReadState state = ReadInto(items, max_items);
    return {Batch::Of(std::move(items)), state};
  }

  std::string Position() const override { return Encode(place_); }
  std::string Mark() const override {
    return EncodeBookmark(LogMark{log_, place_.entry, place_.items});
  }

  BatchPtr Reread(const Column& inputs) override {
    const ValueType wanted = ValueType::Parse(type_.name);
    Column items(type_);
    for (size_t row = 0; row < inputs.rows; ++row) {
      std::string_view item = inputs[row];
      const ValueType stored = ValueType::Parse(TakeString(item));
      AddConverted(stored, item, wanted, items);
    }
    return Batch::Of(std::move(items));
  }

 private:
  ReadState ReadInto(Column& items, size_t max_items) {
    while (max_items > 0) {
      if (!entry_ && !Fetch()) {
        return place_.entry < backlog_end_ ? ReadState::kPending : ReadState::kWaiting;
      }
      const size_t count = std::min(max_items, entry_->batch.count - place_.items);
      entry_->batch.type == type_.name ? items.Decode(rest_, count) : TakeConverted(count, items);
      max_items -= count;
      place_.items += count;
      if (place_.items == entry_->batch.count) {
        place_ = {place_.log, entry_->next};
        entry_.reset();
      }
    }
    return ReadState::kMore;
  }

  struct Place {
    std::string log;  // With the name of its store.
    uint64_t entry = 0;
    uint64_t items = 0;  // Of that entry, already read.
  };

  bool Fetch() {
    // An entry without items stands for Kafka's transaction markers. A reader that stayed before
    // them would take their removal for a loss.
    while ((entry_ = OrThrow(cursor_->Poll())) && entry_->batch.count == 0) {
      if (entry_->lost > 0) ReportLoss(entry_->lost);
      place_ = {place_.log, entry_->next};
    }
    if (!entry_) return false;
    if (entry_->lost > 0) {
      ReportLoss(entry_->lost - std::min(entry_->lost - 1, std::exchange(place_.items, 0)));
    }
    place_.entry = entry_->position;
    if (stored_.name != entry_->batch.type)
      stored_ = entry_->batch.type == type_.name ? type_ : ValueType::Parse(entry_->batch.type);
    rest_ = entry_->batch.data;
    for (uint64_t i = 0; i < place_.items; ++i) stored_.Take(rest_);
    return true;
  }

  void ReportLoss(uint64_t items) {
    internal::ReportLoss(host_, on_loss_, items,
                         fmt::format("{} {} of {} were removed by retention before they were read",
                                     items, unit_, DescribeLog(log_)));
  }

  void TakeConverted(size_t count, Column& items) {
    const ValueType wanted = ValueType::Parse(type_.name);
    for (size_t i = 0; i < count; ++i) AddConverted(stored_, stored_.Take(rest_), wanted, items);
  }

  void AddConverted(const ValueType& stored, std::string_view item, const ValueType& wanted,
                    Column& items) {
    converted_.clear();
    try {
      wanted.From(stored, item, converted_);
    } catch (const std::invalid_argument& error) {
      RejectInput(split_, stored.ToText(item), error.what(), Encode(stored.name).append(item));
      return;
    }
    std::string_view bytes = converted_;
    items.Decode(bytes, 1);
  }

  Split& split_;
  Host& host_;
  std::string log_;
  const ValueType& type_;
  ValueType stored_;
  OnLoss on_loss_;
  std::string_view unit_;
  Place place_;
  uint64_t backlog_end_ = 0;
  std::unique_ptr<LogCursor> cursor_;
  std::optional<LogEntry> entry_;
  std::string_view rest_;
  std::string converted_;
};

class LookUpOperator final : public Operator {
 public:
  using Function = std::function<BatchPtr(Batch&, const LookUp&)>;

  LookUpOperator(Host& host, std::string log, Function function)
      : Operator(host),
        store_(host.store()),
        log_(std::move(log)),
        function_(std::move(function)) {}

  void Push(BatchPtr batch) override {
    context().Emit(function_(*batch, [this](EncodedBatch keys, const std::string& value_type) {
      absl::StatusOr<EncodedBatch> values = store_.LookUp(log_, std::move(keys), value_type);
      if (absl::IsInvalidArgument(values.status()))
        throw std::invalid_argument(MessageOf(values.status()));
      return OrThrow(std::move(values));
    }));
  }

 private:
  JobStore& store_;
  std::string log_;
  Function function_;
};

}  // namespace

BatchSource LogSource(const std::string& kind, const std::string& name, const ValueType& type,
                      StartFrom start, OnLoss on_loss) {
  return {.name = kind + "(" + name + ")",
          .open = [=, &type, log = CheckedLogName(kind, name)](Split& split) {
            return std::make_unique<StoredLogReader>(split, log, type, start, on_loss);
          }};
}

Flow LookingUp(const Flow& input, const std::string& map, const ValueType& type,
               LookUpOperator::Function function) {
  return input.Then(
      {.kind = "look-up(" + map + ")",
       .make = FactoryOf<LookUpOperator>(CheckedLogName("map", map), std::move(function))},
      type);
}

}  // namespace headrace::internal
