#include "ends/item_parser.h"

#include "ends/ends.h"
#include "ends/kafka_ends.h"
#include "rows/any_text.h"
#include "rows/field.h"
#include "simdjson.h"

namespace headrace::internal {
namespace {

Any TextOrBytesOf(planned::Format format, std::string_view text) {
  if (format == planned::BINARY) return Any::Binary(text);
  if (simdjson::validate_utf8(text)) return Any::Text(text);
  throw std::invalid_argument("the text is not UTF-8: read it with the format \"bytes\"");
}

}  // namespace

void ItemParser::Add(planned::Format format, std::string_view text, Column& rows) {
  if (format == planned::JSON) {
    json_.AddRow(text, *layout_, filler_, rows);
  } else if (format == planned::VALUES) {
    AddValue(ReadAny(text), rows);
  } else {
    AddCell(rows, layout_->kinds()[0], TextOrBytesOf(format, text));
  }
}

void ItemParser::Put(planned::Format format, std::string_view text, std::string& encoded) {
  format == planned::JSON ? json_.Put(text, encoded) : PutAny(TextOrBytesOf(format, text), encoded);
}

Flow ParseItems(const Flow& input, const planned::Parse& parse,
                std::shared_ptr<const Layout> layout) {
  const ValueType& type = layout->type();
  const auto transform = [layout = std::move(layout), parse](Batch& batch, Rejects& rejects) {
    ItemParser parser(layout);
    Column rows(layout->type(), batch.size());
    const Column& texts = batch.column();
    for (size_t row = 0; row < batch.size(); ++row) {
      try {
        if (parse.part() == planned::Parse::KAFKA_VALUE) {
          parser.AddValue(FieldOf(ReadAny(texts[row]), "value"), rows);
        } else {
          parser.Add(parse.format(), texts[row], rows);
        }
      } catch (...) {
        if (parse.part() == planned::Parse::ITEM) {
          rejects.RejectCaught(batch, row);
          continue;
        }
        const Any record = ReadAny(texts[row]);
        rejects.RejectForNow(
            ShownText(FieldOf(record, "value")),
            AtKafkaRecord(FieldOf(record, "topic").bytes, FieldOf(record, "partition").integer,
                          FieldOf(record, "offset").integer, CaughtError()),
            batch.ForReplay(row));
      }
    }
    return Batch::Of(std::move(rows));
  };
  return input.Transform("parse", type, transform);
}

}  // namespace headrace::internal
