#include "member/data/log_records.h"

#include <algorithm>
#include <deque>

#include "absl/strings/str_split.h"
#include "format/value_type.h"
#include "member/data/registry.h"
#include "platform/machine.h"
#include "protocol/conversions.h"

namespace headrace::internal {
namespace {

absl::StatusOr<v1::Items> ItemsFrom(const v1::LogRecord& record, size_t first) {
  const v1::Batch& batch = record.batch();
  v1::Items items;
  items.set_job(record.job());
  items.set_written(record.written());
  RETURN_IF_ERROR(Catching([&] {
    const ValueType type = ValueType::Parse(batch.type());
    items.set_json(record.json() || !type.is_string());
    std::string_view in = batch.data();
    for (size_t i = 0; i < batch.count(); ++i) {
      const std::string_view value = type.Take(in);
      if (i < first) continue;
      items.add_values(type.ToText(value));
      const int64_t time = batch.times().empty()
                               ? ToMilliseconds(kNoTime)
                               : batch.times(std::min(static_cast<int>(i), batch.times_size() - 1));
      items.add_times(time == ToMilliseconds(kNoTime) ? record.written() : time);
    }
  }));
  return items;
}

}  // namespace

LogAppend ToAppend(const std::string& log, v1::LogRecord& record) {
  record.set_written(ToMilliseconds(SystemTime()));
  return {log, record.SerializeAsString(), record.batch().count()};
}

absl::StatusOr<v1::Items> ToItems(const v1::LogRecord& record) { return ItemsFrom(record, 0); }

absl::StatusOr<v1::Items> ItemsAt(Store& store, const std::string& log, uint64_t position) {
  std::optional<StoredRecord> first;
  const absl::Status status = ReadToEnd(store, log, position, [&](StoredRecord stored) {
                                first = std::move(stored);
                                return absl::CancelledError("one is enough");
                              }).status();
  if (!first) RETURN_IF_ERROR(status);
  if (!first || first->position != position) return v1::Items();
  return ToItems(Parse<v1::LogRecord>(first->record));
}

absl::StatusOr<std::vector<PlacedItems>> NewestItems(Store& store, const std::string& log,
                                                     size_t count) {
  ASSIGN_OR_RETURN(const Extent extent, store.Range(log));
  // Positions are not items in every store, so look back ever further.
  std::deque<std::pair<uint64_t, v1::LogRecord>> records;
  size_t found = 0;
  for (uint64_t span = 8, from = extent.end; found < count && from > extent.begin; span *= 8) {
    from = extent.end - std::min(span, extent.end - extent.begin);
    records.clear();
    found = 0;
    RETURN_IF_ERROR(ReadToEnd(store, log, from, [&](const StoredRecord& stored) {
                      records.emplace_back(stored.position, Parse<v1::LogRecord>(stored.record));
                      found += records.back().second.batch().count();
                      for (; found - records.front().second.batch().count() >= count;
                           records.pop_front()) {
                        found -= records.front().second.batch().count();
                      }
                      return absl::OkStatus();
                    }).status());
  }
  std::vector<PlacedItems> newest;
  for (const auto& [position, record] : records) {
    const size_t surplus = newest.empty() ? found - std::min(found, count) : 0;
    ASSIGN_OR_RETURN(v1::Items items, ItemsFrom(record, surplus));
    newest.push_back({std::move(items), position, surplus});
  }
  return newest;
}

std::vector<std::string> AppendOutput(Store& store, const std::string& job_id,
                                      std::string_view text) {
  std::vector<std::string> lines = absl::StrSplit(std::string(text), '\n');
  v1::LogRecord record;
  *record.mutable_batch() = ToProto(EncodeAll(lines));
  store.Append({ToAppend(OutputLog(job_id), record)}, Durability::kSoon).IgnoreError();
  return lines;
}

}  // namespace headrace::internal
