#include "ends/printing_operator.h"

#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "columns/published.h"
#include "connectors/file/file_batches.h"
#include "ends/kafka_ends.h"
#include "rows/any_text.h"
#include "rows/csv.h"
#include "rows/field.h"

namespace headrace::internal {
namespace {

using MapEntry = std::pair<std::string, std::string>;

char SeparatorOf(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1) + ".";
  return absl::StrContains(absl::AsciiStrToLower(name), ".tsv.") ? '\t' : ',';
}

class PrintingOperator final : public Operator {
 public:
  PrintingOperator(Host& host, const OperatorFactory& sink, planned::Write write,
                   std::shared_ptr<const Layout> layout)
      : Operator(host),
        label_(host.info().label),
        sink_(sink(host)),
        write_(std::move(write)),
        layout_(std::move(layout)),
        value_(layout_, write_.value()),
        key_(layout_, write_.key()),
        time_(layout_, write_.time()),
        csv_(SeparatorOf(write_.end().name()), write_.keeps_formulas()) {
    if (MessageMaker::IsNeeded(write_)) messages_.emplace(write_, layout_);
    for (const planned::Write::Folder& folder : write_.folders())
      folders_.emplace_back(folder.name(), FieldReader(layout_, folder.field()));
  }

  void RestoreOwn(std::string_view value) override { sink_->RestoreOwn(value); }
  void RestoreLabelled(Scope scope, std::string_view label, std::string_view key,
                       std::string_view value) override {
    scope == Scope::kEntry ? csv_.Settle(Decode<std::vector<std::string>>(value))
                           : sink_->RestoreLabelled(scope, label, key, value);
  }
  Due EmitDue(Signal signal) override { return sink_->EmitDue(signal); }

  void Save(StateWriter& state) override {
    sink_->Save(state);
    if (has_header_ && !std::exchange(header_is_saved_, true))
      state.PutLabelled(Scope::kEntry, label_, "columns", Encode(csv_.columns()));
  }

  void Open() override {
    sink_->Open();
    if (write_.end().format() != planned::CSV) return;
    std::vector<std::string> names;
    for (const planned::Type& field : layout_->item().parts()) names.push_back(field.name());
    // Rolled files follow a new version's fields. One file keeps the header that it has.
    const bool rolls = write_.roll_bytes() > 0 || write_.roll_time() > 0 || !folders_.empty();
    if (layout_->has_records() && !write_.has_value() && (rolls || csv_.columns().empty()))
      csv_.Settle(std::move(names));
    PassOnHeader();
  }

  void Push(BatchPtr batch) override {
    if (IsReplayed(*batch)) {
      sink_->Push(std::move(batch));
    } else if (messages_) {
      PushMessages(*batch);
    } else if (write_.end().format() == planned::PARQUET) {
      PushRows(*batch);
    } else {
      PushText(*batch);
    }
  }

 private:
  // Calls `take(row)`, and rejects the rows that it throws on.
  template <typename Take>
  void ForEachRow(Batch& batch, Take take) {
    for (Row row{ColumnsIn(batch.column())}; row.index < batch.size(); ++row.index) {
      try {
        take(row);
      } catch (...) {
        context().RejectCaught(batch, row.index);
      }
    }
  }

  void PushMessages(Batch& batch) {
    Builder<KafkaMessage> out(batch.size());
    ForEachRow(batch, [&](const Row& row) { out.Add(messages_->Make(row)); });
    if (out.size() > 0) sink_->Push(out.Finish());
  }

  void PushRows(Batch& batch) {
    Column folders(TypeOf<std::string>(), batch.size());
    std::vector<uint32_t> kept;
    ForEachRow(batch, [&](const Row& row) {
      folders.AddString(FolderOf(row));
      kept.push_back(static_cast<uint32_t>(row.index));
    });
    PassOn(kept.size() == batch.size() ? batch.column() : batch.column().Select(kept),
           std::move(folders), {});
  }

  void PushText(Batch& batch) {
    Column out(PrintedType(write_), batch.size());
    Column folders(TypeOf<std::string>());
    Times times;
    ForEachRow(batch, [&](const Row& row) {
      const std::string_view folder = FolderOf(row);
      const Any value = Plain(Print(row));
      if (write_.end().kind() == planned::End::TOPIC) {
        const bool is_text = value.tag >= Any::Tag::kTime && value.tag <= Any::Tag::kBytes;
        const ValueType* type = is_text ? &TypeOf<std::string>() : &JsonTextType();
        if (out.type != type)
          PassOn(std::exchange(out, Column(*type)), {}, std::exchange(times, {}));
      }
      write_.has_key() ? AddEntry(row, out) : out.AddString(text_);
      if (!folders_.empty()) folders.AddString(folder);
      times.Add(out.rows - 1, write_.has_time() ? Timestamp(Duration(time_.At(row).integer / 1000))
                                                : Unmarked(batch.times[row.index]));
    });
    PassOnHeader();
    PassOn(std::move(out), std::move(folders), std::move(times));
  }

  void PassOn(Column rows, Column folders, Times times) {
    if (rows.rows == 0) return;
    sink_->Push(folders_.empty() ? Batch::Of(std::move(rows), std::move(times))
                                 : PlacedBatch(std::move(folders), std::move(rows)));
  }

  void PassOnHeader() {
    if (!csv_.columns().empty() && !std::exchange(has_header_, true))
      sink_->Push(HeaderBatch(csv_.Header() + "\n"));
  }

  std::string_view FolderOf(const Row& row) {
    folder_.clear();
    for (auto& [name, field] : folders_) {
      const Any value = field.At(row);
      if (!value.is_null()) AppendText(value, text_.erase());
      AppendPartition(name, value.is_null() ? std::nullopt : std::optional<std::string_view>(text_),
                      folder_);
    }
    return folder_;
  }

  Any Print(const Row& row) {
    text_.clear();
    if (write_.end().format() <= planned::JSON && layout_->has_records() && !write_.has_value()) {
      layout_->AppendRecord(row.columns, row.index, text_);
      return {Any::Tag::kDict};
    }
    const Any value = value_.At(row);
    if (write_.end().format() == planned::VALUES) {
      PutAny(value, text_);
    } else if (write_.end().format() == planned::CSV) {
      csv_.Append(value, /*is_field=*/write_.has_value(), text_);
    } else {
      AppendText(value.tag == Any::Tag::kReal && !std::isfinite(value.real) ? Any() : value, text_);
    }
    return value;
  }

  void AddEntry(const Row& row, Column& out) {
    MapEntry entry{"", text_};
    AppendText(key_.At(row), entry.first);
    const std::string encoded = Encode(entry);
    std::string_view bytes = encoded;
    out.Decode(bytes, 1);
  }

  const std::string& label_;
  const std::unique_ptr<Operator> sink_;
  const planned::Write write_;
  const std::shared_ptr<const Layout> layout_;
  FieldReader value_;
  FieldReader key_;
  FieldReader time_;
  std::vector<std::pair<std::string, FieldReader>> folders_;
  std::optional<MessageMaker> messages_;
  CsvPrinter csv_;
  bool has_header_ = false;  // The sink has been given it.
  bool header_is_saved_ = false;
  std::string text_;
  std::string folder_;
};

}  // namespace

const ValueType& PrintedType(const planned::Write& write) {
  if (write.end().kind() == planned::End::MAP) return TypeOf<MapEntry>();
  if (MessageMaker::IsNeeded(write)) return TypeOf<KafkaMessage>();
  return write.end().format() == planned::VALUES ? TypeOf<Bytes>() : TypeOf<std::string>();
}

OperatorFactory Printing(OperatorFactory sink, const planned::Write& write,
                         std::shared_ptr<const Layout> layout) {
  return FactoryOf<PrintingOperator>(std::move(sink), write, std::move(layout));
}

}  // namespace headrace::internal
