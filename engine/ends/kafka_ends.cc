#include "ends/kafka_ends.h"

#include <utility>

#include "connectors/kafka/kafka_source.h"
#include "ends/item_parser.h"
#include "fmt/format.h"
#include "format/time_spelling.h"
#include "platform/text.h"
#include "rows/any_text.h"

namespace headrace::internal {
namespace {

using KafkaFetched = PartitionReader::Record;

Any BytesOrNull(const std::optional<std::string>& bytes) {
  return bytes ? Any::Binary(*bytes) : Any();
}

class RecordParser {
 public:
  RecordParser(const planned::Read& read, std::shared_ptr<const Layout> layout)
      : read_(read), parser_(std::move(layout)) {}

  BatchPtr Parse(std::span<KafkaFetched> records, const Partition& partition, Split& split) {
    Column rows(parser_.layout().type(), records.size());
    for (const KafkaFetched& record : records) {
      try {
        read_.end().records() ? AddWhole(record, partition, rows) : AddValue(record, rows);
      } catch (...) {
        RejectInput(split, record.value.value_or(""),
                    AtKafkaRecord(partition.topic, partition.index, record.offset, CaughtError()),
                    Encode(record));
      }
    }
    return Batch::Of(std::move(rows));
  }

 private:
  void AddValue(const KafkaFetched& record, Column& rows) {
    const planned::Format format = read_.end().format();
    if (record.value || format != planned::JSON) {
      parser_.Add(format, record.value ? std::string_view(*record.value) : "", rows);
    } else if (parser_.layout().spread()) {
      throw std::invalid_argument("its value is null, as a tombstone's is: read whole records");
    } else {
      parser_.AddValue({}, rows);
    }
  }

  void AddWhole(const KafkaFetched& record, const Partition& partition, Column& rows) {
    entries_.clear();
    try {
      PutPart("key", read_.key_format(), record.key);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(
          fmt::format("its key does not fit the key's format: {}", error.what()));
    }
    PutPart("value", read_.end().format(), record.value);
    PutAny(Any::Text("headers"), entries_);
    PutNested(Any::Tag::kList, entries_, [&] {
      for (const auto& header : record.headers) {
        PutNested(Any::Tag::kTuple, entries_,
                  [&] { PutEntry(ValidUtf8(header.first), BytesOrNull(header.second), entries_); });
      }
    });
    const int64_t milliseconds = record.time.time_since_epoch().count();
    PutEntry("timestamp", Any::Time(CountedMicroseconds(milliseconds, 1'000'000).value_or(0)),
             entries_);
    PutEntry("topic", Any::Text(partition.topic), entries_);
    PutEntry("partition", Any::Integer(partition.index), entries_);
    PutEntry("offset", Any::Integer(record.offset), entries_);
    parser_.AddValue({.tag = Any::Tag::kDict, .bytes = entries_}, rows);
  }

  void PutPart(std::string_view name, planned::Format format,
               const std::optional<std::string>& bytes) {
    PutAny(Any::Text(name), entries_);
    bytes ? parser_.Put(format, *bytes, entries_) : PutAny({}, entries_);
  }

  const planned::Read& read_;
  ItemParser parser_;
  std::string entries_;
};

std::optional<std::string> PayloadOf(const Any& value, bool as_json = false) {
  if (value.is_null()) return std::nullopt;
  std::string text;
  as_json ? AppendJson(value, text) : AppendText(value, text);
  return text;
}

// From a dict, or from pairs, since a name may come twice.
KafkaHeaders HeadersOfValue(const Any& given) {
  const Any all = Plain(given);
  const auto refuse = [&] {
    return std::invalid_argument("headers are a dict or a list of pairs, and not " + Mention(all));
  };
  if (!all.is_null() && !all.is_record() && !all.is_sequence()) throw refuse();
  KafkaHeaders headers;
  for (std::string_view rest = EntriesOf(all); !rest.empty();) {
    const Any pair = all.is_record() ? all : Plain(TakeAny(rest));
    std::string_view own = pair.bytes;
    std::string_view& parts = all.is_record() ? rest : own;
    if (all.is_sequence() && (!pair.is_sequence() || parts.empty())) throw refuse();
    const Any name = Plain(TakeAny(parts));
    if (name.tag != Any::Tag::kText || parts.empty()) throw refuse();
    headers.emplace_back(name.bytes, PayloadOf(TakeAny(parts)));
    if (all.is_sequence() && !parts.empty()) throw refuse();
  }
  return headers;
}

}  // namespace

KafkaTopic KafkaTopicOf(const planned::End& end) {
  return {end.address(),
          end.name(),
          {end.properties().begin(), end.properties().end()},
          end.properties_file()};
}

std::string AtKafkaRecord(std::string_view topic, int64_t partition, int64_t offset,
                          std::string_view error) {
  return fmt::format("{}, partition {}, offset {}: {}", topic, partition, offset, error);
}

BatchSource KafkaItems(const planned::Read& read, const std::shared_ptr<const Layout>& layout) {
  KafkaReading reading{.start = read.from_current() ? StartFrom::kCurrent : StartFrom::kOldest,
                       .stop_at_end = read.bounded(),
                       .on_loss = read.skip_lost() ? OnLoss::kSkip : OnLoss::kFail};
  if (const auto& set = read.end().properties(); set.contains("group.id"))
    reading.group = set.at("group.id");
  if (read.has_start_time()) reading.start_time = Timestamp(Duration(read.start_time()));
  // Each split's copy makes its own parser.
  return KafkaSource(
      KafkaTopicOf(read.end()), reading,
      [settings = std::make_shared<const planned::Read>(read), layout,
       parser = std::shared_ptr<RecordParser>()](std::span<KafkaFetched> records,
                                                 const Partition& partition, Split& split) mutable {
        if (!parser) parser = std::make_shared<RecordParser>(*settings, layout);
        return parser->Parse(records, partition, split);
      });
}

MessageMaker::MessageMaker(const planned::Write& write, const std::shared_ptr<const Layout>& layout)
    : write_(write),
      layout_(layout),
      value_(layout, write.value()),
      key_(layout, write.key()),
      headers_(layout, write.headers()),
      timestamp_(layout, write.timestamp()),
      partition_(layout, write.partition()) {}

bool MessageMaker::IsNeeded(const planned::Write& write) {
  return write.end().kind() == planned::End::KAFKA &&
         (write.end().records() || write.has_key() || write.has_headers() ||
          write.has_timestamp() || write.has_partition());
}

KafkaMessage MessageMaker::Make(const Row& row) {
  KafkaMessage message;
  Any record;
  if (write_.end().records()) {
    record = Plain(value_.At(row));
    const std::optional<Any> value = record.is_record() ? FindField(record, "value") : std::nullopt;
    if (!value)
      throw std::invalid_argument("a whole record has the field 'value', even if it is null");
    message.value = PayloadOf(*value, write_.quotes_value());
  } else if (layout_->has_records() && !write_.has_value()) {
    layout_->AppendRecord(row.columns, row.index, message.value.emplace());
  } else {
    message.value = PayloadOf(value_.At(row));
  }
  const auto part = [&](bool is_given, FieldReader& field, std::string_view name) {
    return Plain(is_given ? field.At(row) : FindField(record, name).value_or(Any()));
  };
  message.key = PayloadOf(part(write_.has_key(), key_, "key"), write_.quotes_key());
  message.headers = HeadersOfValue(part(write_.has_headers(), headers_, "headers"));
  if (const Any time = part(write_.has_timestamp(), timestamp_, "timestamp"); !time.is_null()) {
    if (time.tag != Any::Tag::kTime || time.integer < -1000)
      throw std::invalid_argument("a record's timestamp is a datetime after 1970, and not " +
                                  Mention(time));
    message.time =
        Timestamp(Duration(std::max<int64_t>(time.integer / 1000, 0)));  // It had none at -1.
  }
  if (const Any index = write_.has_partition() ? partition_.At(row) : Any(); !index.is_null()) {
    if (index.tag != Any::Tag::kInteger || !std::in_range<int32_t>(index.integer))
      throw std::invalid_argument("a record's partition is a number, and not " + Mention(index));
    message.partition = static_cast<int32_t>(index.integer);
  }
  return message;
}

}  // namespace headrace::internal
