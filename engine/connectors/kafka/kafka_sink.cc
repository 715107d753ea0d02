// A commit of the job and a transaction of another Kafka cannot be one. So a load is published by a
// transaction that also stores its number, which says after a crash whether to write it again.

#include <algorithm>
#include <sstream>
#include <utility>

#include "columns/published.h"
#include "connectors/kafka/kafka_topic.h"
#include "fmt/format.h"
#include "headrace/internal/writers.h"
#include "kafka/transactions.h"
#include "operators/host.h"

namespace headrace {
namespace internal {
namespace {

using Marker = KafkaTransactions::Marker;

struct LoadedRecord {
  KafkaRecord record;
  KafkaHeaders headers;
  int32_t partition = RD_KAFKA_PARTITION_UA;
};

// A load of snapshot 1 is a list of KafkaRecords that is not empty. Later ones follow an empty
// list.
std::vector<LoadedRecord> RecordsOfLoad(std::string_view load) {
  std::vector<LoadedRecord> records;
  for (KafkaRecord& record : Wire<std::vector<KafkaRecord>>::Take(load))
    records.push_back({std::move(record)});
  return records.empty() ? Decode<std::vector<LoadedRecord>>(load) : std::move(records);
}

size_t SizeOf(const OutgoingRecord& record) {
  size_t bytes = record.key.value_or("").size() + record.value.value_or("").size();
  for (const auto& [name, value] : *record.headers)
    bytes += name.size() + (value ? value->size() : 0);
  return bytes;
}

// What a dead letter shows of it.
std::string ItemOf(const KafkaRecord& record) {
  return record.value.value_or(record.key.value_or(""));
}

// A marker notes the refused records as ranges of their numbers, so that they become dead letters
// after a crash too. Where that takes too much room, the ranges take in the records between them.
std::string NoteOf(const std::vector<bool>& refused) {
  constexpr size_t kMaxRanges = 200;
  for (size_t gap = 1;; gap *= 2) {
    std::vector<size_t> bounds;
    for (size_t i = 0; i < refused.size(); ++i) {
      if (!refused[i]) continue;
      if (bounds.empty() || i - bounds.back() >= gap) bounds.insert(bounds.end(), 2, i);
      bounds.back() = i + 1;
    }
    if (bounds.size() <= 2 * kMaxRanges) return fmt::format("{}", fmt::join(bounds, " "));
  }
}

class KafkaWriter final : public BatchWriter {
 public:
  KafkaWriter(WriterContext& sink, Host& host, FoundTopic topic)
      : sink_(sink), host_(host), topic_(std::move(topic)) {}

  void Write(BatchPtr batch) override {
    EncodedBatch items = PublishedItems(*batch, *host_.info().node.published);
    host_.CountHeld(items.data.size());
    if (items.type == Wire<KafkaRecord>::Name()) {
      for (KafkaRecord& record : DecodeAll<KafkaRecord>(std::move(items))) Add({std::move(record)});
    } else if (items.type == Wire<KafkaMessage>::Name()) {
      for (KafkaMessage& message : DecodeAll<KafkaMessage>(std::move(items))) AddWhole(message);
    } else {
      for (std::string& text : DecodeAll<std::string>(std::move(items)))
        Add({{.value = std::move(text)}});
    }
  }

  void WriteAgain(std::string_view record) override { AddPlaced(Decode<LoadedRecord>(record)); }

  std::optional<std::string> Prepare() override {
    if (count_ == 0) return std::nullopt;
    std::string load = Encode(std::vector<KafkaRecord>());
    PutVarint(std::exchange(count_, 0), load);
    return load + std::exchange(records_, {});
  }

  void Publish(const Prepared& prepared) override {
    const std::vector<LoadedRecord> records = RecordsOfLoad(prepared.data);
    std::vector<bool> refused(records.size());
    for (bool in_doubt = prepared.recovered;; in_doubt = false) {
      Marker marker{prepared.writer, topic_.name, prepared.number, NoteOf(refused)};
      in_doubt |= Connect();
      if (in_doubt && WasPublished(marker, records, refused)) return;
      if (Transact(marker, records, refused)) return;
    }
  }

 private:
  void Add(const LoadedRecord& record) {
    Wire<LoadedRecord>::Put(record, records_);
    ++count_;
  }

  void AddWhole(KafkaMessage& message) {
    LoadedRecord whole{{std::move(message.key), std::move(message.value), message.time},
                       std::move(message.headers)};
    if (!message.partition || !message.topic.empty()) {
      Add(whole);
      return;
    }
    whole.partition = *message.partition;
    whole.partition < 0 ? sink_.Reject(ItemOf(whole.record), NoSuchPartition(whole))
                        : AddPlaced(whole);
  }

  void AddPlaced(const LoadedRecord& whole) {
    whole.partition < topic_.partitions ? Add(whole) : Refuse(whole, NoSuchPartition(whole));
  }

  std::string NoSuchPartition(const LoadedRecord& whole) const {
    return fmt::format("the Kafka topic {} has no partition {}, only 0 to {}", topic_.name,
                       whole.partition, topic_.partitions - 1);
  }

  void Refuse(const LoadedRecord& whole, std::string_view error) {
    sink_.Refuse(ItemOf(whole.record), error, Encode(whole));
  }

  // Returns whether it had to. Whoever it fences may have published since.
  bool Connect() {
    if (transactions_) return false;
    // The topic's limit counts, and not the client's.
    const KafkaProperties needed = {{"message.max.bytes", "1000000000"},
                                    {"batch.size", std::to_string(batch_bytes_)}};
    transactions_ =
        OrThrow(KafkaTransactions::Open(Merged(needed, topic_.properties), sink_.writer()));
    return true;
  }

  bool WasPublished(const Marker& marker, const std::vector<LoadedRecord>& records,
                    const std::vector<bool>& refused) {
    const Marker last = OrThrow(KafkaTransactions::ReadMarker(topic_.properties, marker));
    std::istringstream bounds(last.number == marker.number ? last.note : "");
    for (size_t begin = 0, end = 0; bounds >> begin >> end;) {
      for (size_t i = begin; i < std::min(end, records.size()); ++i) {
        if (refused[i]) continue;
        // It may have been written, so it must not be replayed.
        sink_.Reject(ItemOf(records[i].record),
                     fmt::format("Kafka refuses to write to {}: it refused this record, or one "
                                 "near it, before the job restarted",
                                 topic_.name));
      }
    }
    return last.number >= marker.number;
  }

  // Writes the records that are not refused. If Kafka refuses more, it returns false, having
  // rejected them or made the batches smaller.
  bool Transact(const Marker& marker, const std::vector<LoadedRecord>& records,
                std::vector<bool>& refused) {
    std::vector<OutgoingRecord> outgoing;
    std::vector<size_t> numbers;
    for (size_t i = 0; i < records.size(); ++i) {
      if (refused[i]) continue;
      numbers.push_back(i);
      const auto& [record, headers, partition] = records[i];
      outgoing.push_back({topic_.name.c_str(), partition, record.key, record.value,
                          record.time.time_since_epoch().count(), &headers});
    }
    const absl::Status status = transactions_->Commit(outgoing, marker);
    if (status.ok()) return true;
    const std::vector<KafkaTransactions::Refusal> refusals = transactions_->refusals();
    transactions_.reset();
    if (refusals.empty()) OrThrow(status);

    const auto reject = [&](const OutgoingRecord& record, const std::string& error) {
      const size_t number = numbers[&record - outgoing.data()];
      if (!refused[number]) Refuse(records[number], error);
      refused[number] = true;
    };
    const auto reject_for_size = [&](const OutgoingRecord& record) {
      reject(record, fmt::format("Kafka refuses to write to {}: a record of {} bytes is too large. "
                                 "Raise the topic's max.message.bytes to let it through",
                                 topic_.name, SizeOf(record)));
    };
    bool batch_too_large = false;
    size_t least_too_large = SIZE_MAX;
    for (const auto& [record, for_size] : refusals) {
      if (!for_size) {
        reject(*record, MessageOf(status));
      } else if (refusals.size() == 1 || SizeOf(*record) >= batch_bytes_ || batch_bytes_ == 1) {
        reject_for_size(*record);  // It was alone in its batch.
        least_too_large = std::min(least_too_large, SizeOf(*record));
      } else {
        batch_too_large = true;
      }
    }
    if (batch_too_large) batch_bytes_ = std::max<size_t>(batch_bytes_ / 4, 1);
    // This spares a transaction for each larger one.
    const bool compressed = std::ranges::any_of(
        topic_.properties, [](const auto& set) { return set.first.starts_with("compression."); });
    for (const OutgoingRecord& record : outgoing) {
      if (!compressed && SizeOf(record) > least_too_large) reject_for_size(record);
    }
    return false;
  }

  WriterContext& sink_;
  Host& host_;
  const FoundTopic topic_;
  std::string records_;  // Encoded.
  size_t count_ = 0;
  // These two belong to Publish.
  size_t batch_bytes_ = 1'000'000;  // At first librdkafka's default.
  std::unique_ptr<KafkaTransactions> transactions_;
};

}  // namespace
}  // namespace internal

AnySink sinks::Kafka(const KafkaTopic& topic) {
  const internal::FoundTopic found = internal::FindTopic(topic, true);
  return {.kind = "to-kafka(" + topic.topic + ")",
          .make = internal::SinkOf<internal::KafkaWriter>(found),
          .target = found.origin()};
}

}  // namespace headrace
