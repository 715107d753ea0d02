// Queries and look-ups, whose rows become dicts.

#include <algorithm>
#include <array>
#include <utility>

#include "connectors/postgres/postgres_row.h"
#include "connectors/postgres/sql_text.h"
#include "ends/ends.h"
#include "ends/item_parser.h"
#include "ends/postgres_ends.h"
#include "format/time_spelling.h"
#include "headrace/internal/enrich.h"
#include "headrace/postgres.h"
#include "rows/any_text.h"
#include "rows/field.h"

namespace headrace::internal {
namespace {

// As in pg_type, where they never change.
enum BuiltInType : Oid {  // NOLINT(performance-enum-size): it is compared with any Oid
  kBoolOid = 16,
  kByteaOid = 17,
  kInt8Oid = 20,
  kInt2Oid = 21,
  kInt4Oid = 23,
  kJsonOid = 114,
  kFloat4Oid = 700,
  kFloat8Oid = 701,
  kDateOid = 1082,
  kTimestampOid = 1114,
  kTimestampTzOid = 1184,
  kNumericOid = 1700,
  kJsonbOid = 3802
};

// Those that SelectList leaves as they are, and their elements.
constexpr std::array<std::pair<Oid, Oid>, 7> kArrayTypes = {{{1001, kByteaOid},
                                                             {1021, kFloat4Oid},
                                                             {1022, kFloat8Oid},
                                                             {1115, kTimestampOid},
                                                             {1182, kDateOid},
                                                             {1185, kTimestampTzOid},
                                                             {1231, kNumericOid}}};

// For one thread.
class RowValues {
 public:
  // Valid until the next call.
  Any DictOf(const PostgresRow& row) {
    entries_.clear();
    for (int column = 0; column < row.size(); ++column) {
      const std::optional<std::string_view> cell = row.cell(column);
      PutEntry(row.name(column), cell ? ValueOf(row.type(column), *cell) : Any(), entries_);
    }
    return {.tag = Any::Tag::kDict, .bytes = entries_};
  }

 private:
  // What Python has no value for, such as the date 'infinity', stays text.
  Any ValueOf(Oid type, std::string_view text) {
    switch (type) {
      case kBoolOid:
        return Any::Bool(text == "t");
      case kInt2Oid:
      case kInt4Oid:
      case kInt8Oid:
        return Any::Integer(ParseNumber<int64_t>(text).value());
      case kFloat4Oid:
      case kFloat8Oid:
        return Any::Real(ParseNumber<double>(text).value());
      case kNumericOid:
        if (text.find_first_of("NI") != std::string_view::npos)
          return Any::Real(ParseNumber<double>(text).value());
        return StandardObject(kDecimalClass, {.tag = Any::Tag::kDigits, .bytes = text}, scratch_);
      case kByteaOid:
        return Any::Binary(scratch_ = FromHex(text));
      case kJsonOid:
      case kJsonbOid:
        json_.Put(text, scratch_.erase());
        return ReadAny(scratch_);
      case kDateOid:
        return text.size() == 10 ? StandardObject(kDateClass, Any::Text(text), scratch_)
                                 : Any::Text(text);
      case kTimestampOid:
      case kTimestampTzOid: {
        std::optional<int64_t> micros = times_.Parse(text.substr(0, text.rfind("+00")), true);
        if (!micros) micros = ParseMicroseconds(text, "", absl::UTCTimeZone());
        return micros && !text.ends_with("BC") ? Any::Time(*micros) : Any::Text(text);
      }
      default:
        const auto* array = std::ranges::find(kArrayTypes, type, &std::pair<Oid, Oid>::first);
        if (array == kArrayTypes.end()) return Any::Text(text);
        text.remove_prefix(text.find('{'));  // Its bounds may come first.
        PutArray(array->second, text, array_.erase());
        return ReadAny(array_);
    }
  }

  // Removes it from the text. No element of these types has a comma, a brace or a quote.
  void PutArray(Oid element, std::string_view& text, std::string& out) {
    PutNested(Any::Tag::kList, out, [&] {
      while (TakeBytes(text, 1) != "}") {
        if (text.starts_with('{')) {
          PutArray(element, text, out);
        } else if (!text.starts_with('}')) {
          std::string_view cell = TakeBytes(text, text.find_first_of(",}"));
          if (cell.starts_with('"')) cell = cell.substr(1, cell.size() - 2);
          if (cell.starts_with('\\')) cell.remove_prefix(1);
          PutAny(cell == "NULL" ? Any() : ValueOf(element, cell), out);
        }
      }
    });
  }

  JsonReader json_;
  UsualTimes times_;
  std::string entries_;
  std::string scratch_;
  std::string array_;
};

// That of several columns is a JSON array of their texts.
void AppendKey(const Any& key, std::string& out) {
  if (key.tag != Any::Tag::kTuple) {
    AppendPostgresInput(key, false, out);
    return;
  }
  std::string text;
  for (std::string_view rest = key.bytes; !rest.empty();) {
    const Any part = Plain(TakeAny(rest));
    AppendPostgresInput(part, false, text.erase());
    AppendJson(part.is_null() ? part : Any::Text(text), out += out.empty() ? '[' : ',');
  }
  out += ']';
}

class QueryItems final : public RecordConverter {
 public:
  explicit QueryItems(std::shared_ptr<const Layout> layout)
      : parser_(std::move(layout)), rows_(parser_.layout().type()) {}

  void Add(const Record& record) override {
    parser_.AddValue(values_.DictOf(static_cast<const PostgresRow&>(record)), rows_);
  }
  BatchPtr Finish() override {
    return Batch::Of(std::exchange(rows_, Column(parser_.layout().type())));
  }

 private:
  ItemParser parser_;
  RowValues values_;
  Column rows_;
};

}  // namespace

BatchSource PostgresItems(const planned::Read& read, const std::shared_ptr<const Layout>& layout) {
  const planned::End& end = read.end();
  return PostgresSource(
      {end.address(),
       end.name().empty() ? read.query() : "SELECT * FROM " + QuoteTable(end.name()),
       {end.key_columns().begin(), end.key_columns().end()}},
      [layout] { return std::make_unique<QueryItems>(layout); });
}

Flow LookUpInTable(const EndBuild& build, const planned::TableLookUp& look_up, const Flow& input,
                   std::shared_ptr<const Layout> input_layout) {
  const planned::End& end = look_up.end();
  const Table table = tables::Postgres(
      {end.address(), end.name(), {end.key_columns().begin(), end.key_columns().end()}},
      {look_up.cache_rows(), Duration(look_up.cache_time())});
  const auto apply = [layout = build.layout,
                      key = FieldReader(std::move(input_layout), look_up.key())](
                         Batch& batch, Rejects& rejects, const FindRows& find) mutable {
    RowKeys keys(batch.size());
    std::vector<std::string> errors(batch.size());
    for (Row row{ColumnsIn(batch.column())}; row.index < batch.size(); ++row.index) {
      try {
        const Any value = Plain(key.At(row));
        if (!value.is_null()) AppendKey(value, keys[row.index].emplace());
      } catch (...) {
        keys[row.index].reset();
        errors[row.index] = CaughtError();
      }
    }
    const std::vector<FoundRow> found = find(keys);
    RowValues values;
    Column rows(TypeOf<Bytes>(), batch.size());
    std::vector<uint32_t> kept;
    for (uint32_t row = 0; row < batch.size(); ++row) {
      try {
        if (const std::string error = errors[row] + found[row].error; !error.empty())
          throw std::invalid_argument(error);
        const auto* record = static_cast<const PostgresRow*>(found[row].row.get());
        AddCell(rows, planned::Type::ANY, record == nullptr ? Any() : values.DictOf(*record));
        kept.push_back(row);
      } catch (...) {
        rejects.RejectCaught(batch, row);
      }
    }
    const BatchPtr items = kept.size() == batch.size() ? batch.Clone() : batch.Select(kept);
    const std::span<const Column> given = ColumnsIn(items->column());
    std::vector<Column> columns(given.begin(), given.end());
    columns.push_back(std::move(rows));
    return Batch::Of(layout->Join(std::move(columns)), items->times);
  };
  const Flow flow = LookingUpRows(input, table, build.layout->type(), apply);
  flow.node().secrets = build.python.secrets;
  flow.node().env_file = build.python.env_file;
  return flow;
}

}  // namespace headrace::internal
