#include <cstdio>
#include <stdexcept>

#include "connectors/kafka_topic.h"
#include "fmt/format.h"
#include "kafka/partition_reader.h"

namespace headrace {
namespace internal {
namespace {

class KafkaReader final : public SourceReader<KafkaRecord> {
 public:
  KafkaReader(Split& split, const FoundTopic& topic, StartFrom start, OnLoss on_loss)
      : split_(split),
        partition_{topic.name, static_cast<int>(split.index())},
        origin_(topic.cluster_id + "/" + topic.name),
        on_loss_(on_loss) {
    Place place = split.position() ? Decode<Place>(split.position().value_or("")) : Place();
    if (place.origin != origin_) {
      const auto [begin, end] =
          OrThrow(OrThrow(KafkaAdmin::Create(topic.properties))->Offsets(partition_));
      place.offset = start == StartFrom::kOldest ? begin : end;
    }
    offset_ = place.offset;
    reader_ = OrThrow(PartitionReader::Open(topic.properties, partition_, offset_, split.Waker()));
  }

  ReadState Read(std::vector<KafkaRecord>& out, size_t max_items) override {
    while (out.size() < max_items) {
      const std::optional<PartitionReader::Record> record = OrThrow(reader_->Poll(Duration(0)));
      if (!record) return reader_->at_end() ? ReadState::kWaiting : ReadState::kPending;
      if (record->lost > 0) ReportLoss(record->lost);
      out.push_back({std::optional<std::string>(record->key),
                     std::optional<std::string>(record->value), record->time});
      offset_ = record->offset + 1;
    }
    return ReadState::kMore;
  }

  std::string Position() const override { return Encode(Place{origin_, offset_}); }

 private:
  struct Place {
    std::string origin;
    int64_t offset = 0;
  };

  void ReportLoss(int64_t offsets) {
    const std::string loss = fmt::format(
        "{} offsets of partition {} of the Kafka topic {} were removed before they "
        "were read",
        offsets, partition_.index, partition_.topic);
    if (on_loss_ == OnLoss::kFail) {
      throw std::runtime_error(loss + ": retain more, read faster, or let the source skip losses");
    }
    fmt::print(stderr, "{}\n", loss);
    split_.internal_context().ReportLost(offsets);
  }

  Split& split_;
  Partition partition_;
  std::string origin_;
  OnLoss on_loss_;
  int64_t offset_ = 0;
  std::unique_ptr<PartitionReader> reader_;
};

}  // namespace
}  // namespace internal

Source<KafkaRecord> sources::Kafka(const KafkaTopic& topic, StartFrom start, OnLoss on_loss) {
  const internal::FoundTopic found = internal::FindTopic(topic, false);
  std::vector<std::string> splits(found.partitions);
  for (size_t index = 0; index < splits.size(); ++index) splits[index] = std::to_string(index);
  return {.name = "kafka(" + topic.topic + ")", .splits = splits, .open = [=](Split& split) {
            return std::make_unique<internal::KafkaReader>(split, found, start, on_loss);
          }};
}

}  // namespace headrace
