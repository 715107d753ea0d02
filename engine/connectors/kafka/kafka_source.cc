#include "connectors/kafka/kafka_source.h"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "connectors/kafka/shared_topics.h"
#include "connectors/log/loss.h"
#include "fmt/format.h"
#include "format/bookmark.h"

namespace headrace {
namespace internal {
namespace {

using Fetched = PartitionReader::Record;

class KafkaReader final : public BatchReader {
 public:
  KafkaReader(Split& split, const KafkaTopic& given, std::shared_ptr<SharedTopics> topics,
              const KafkaReading& reading, ConvertRecords convert)
      : split_(split),
        given_(given),
        topics_(std::move(topics)),
        partition_(topics_->PartitionOf(split.name())),
        origin_(topics_->found().cluster_id + "/" + partition_.topic),
        reading_(reading),
        convert_(std::move(convert)),
        life_(topics_->Join(stage(), partition_.topic)),
        group_(topics_->GroupOf(stage())) {
    if (!Resume()) offset_ = FirstOffset();
    if (reading_.stop_at_end && end_.job != stage().job_id)
      end_ = {stage().job_id, OrThrow(topics_->admin()->Offsets(partition_)).second};
    reader_ =
        OrThrow(PartitionReader::Open(life_->consumer, partition_.index, offset_, split.Waker()));
  }

  Reading Read(size_t max_items) override {
    const absl::Status status = Fetch(max_items);
    if ((!status.ok() || reader_->position() != offset_) && !IsSameTopic()) {
      OrThrow(status);
      split_.WakeAt(split_.Now() + Duration(200));
      return {convert_({}, partition_, split_), ReadState::kPending};
    }
    OrThrow(status);
    if (lost_ > 0) {
      ReportLoss(split_.internal_host(), reading_.on_loss, lost_,
                 fmt::format("{} offsets of partition {} of the Kafka topic {} were removed before "
                             "they were read",
                             lost_, partition_.index, partition_.topic));
    }
    lost_ = 0;
    unchecked_bytes_ = 0;
    // It never goes back, as it would from a start beyond the end.
    offset_ = std::max(offset_, std::min(reader_->position(), end_.offset));
    ReadState state = reader_->at_end() ? ReadState::kWaiting : ReadState::kPending;
    if (!unchecked_.empty()) state = ReadState::kMore;
    BatchPtr items = convert_(unchecked_, partition_, split_);
    unchecked_.clear();
    if (reading_.stop_at_end) split_.ReportProgress(offset_, end_.offset);
    return {std::move(items), offset_ >= end_.offset ? ReadState::kEnd : state};
  }

  // Version 1 had no id.
  std::string Position() const override {
    return Encode(Place{origin_, offset_}) + life_->id +
           (reading_.stop_at_end ? '\0' + Encode(end_) : "");
  }

  std::function<void()> Acknowledgement() const override {
    return [group = group_, partition = partition_, offset = offset_] {
      group->Note(partition, offset);
    };
  }

  std::string Mark() const override {
    return EncodeBookmark(KafkaMark{given_.brokers, given_.properties, given_.properties_file,
                                    partition_.topic, partition_.index, offset_, end_.offset});
  }

  BatchPtr Reread(const Column& inputs) override {
    std::vector<Fetched> records;
    records.reserve(inputs.rows);
    for (size_t row = 0; row < inputs.rows; ++row) records.push_back(Decode<Fetched>(inputs[row]));
    return convert_(records, partition_, split_);
  }

 private:
  static constexpr size_t kMaxReadBytes = size_t{8} << 20;

  struct Place {
    std::string origin;  // Offsets mean nothing in another cluster or topic.
    int64_t offset = 0;
  };
  // A job that starts from a snapshot finds its own.
  struct End {
    std::string job;
    int64_t offset = INT64_MAX;
  };

  const StageInfo& stage() const { return split_.internal_host().info(); }

  absl::Status Fetch(size_t max_items) {
    absl::Status status;
    while (unchecked_.size() < max_items && unchecked_bytes_ < kMaxReadBytes &&
           reader_->position() < end_.offset) {
      absl::StatusOr<std::optional<Fetched>> record = reader_->Poll(Duration(0));
      status = record.status();
      if (!status.ok() || !*record) break;
      lost_ += (*record)->lost;
      unchecked_bytes_ += (*record)->value ? (*record)->value->size() : 0;
      if ((*record)->offset < end_.offset) unchecked_.push_back(**std::move(record));
    }
    lost_ += reader_->TakeLost();
    return status;
  }

  bool Resume() {
    if (!split_.position()) return false;
    std::string_view rest = *split_.position();
    const Place place = Wire<Place>::Take(rest);
    if (place.origin != origin_) return false;
    const std::string_view id = TakeBytes(rest, std::min(rest.find('\0'), rest.size()));
    if (id.empty() || id == life_->id) {
      offset_ = place.offset;
      if (reading_.stop_at_end && !rest.empty()) end_ = Decode<End>(rest.substr(1));
      return true;
    }
    fmt::print(stderr,
               "The Kafka topic {} was deleted and created anew. Partition {} is read from its "
               "beginning; the old one had been read up to offset {}.\n",
               partition_.topic, partition_.index, place.offset);
    offset_ = OrThrow(topics_->admin()->Offsets(partition_)).first;
    return true;
  }

  int64_t FirstOffset() {
    const auto [begin, end] = OrThrow(topics_->admin()->Offsets(partition_));
    if (split_.added()) return begin;
    if (!reading_.start_time) return reading_.start == StartFrom::kOldest ? begin : end;
    const int64_t time = std::max<int64_t>(reading_.start_time->time_since_epoch().count(), 0);
    const int64_t found = OrThrow(topics_->admin()->OffsetAt(partition_, time));
    return found < 0 ? end : found;
  }

  // False while Kafka does not say. If it is another, the job starts again from its last commit.
  bool IsSameTopic() {
    const absl::StatusOr<std::string> id =
        topics_->CurrentId(partition_.topic, kDescribePatienceMs);
    if (absl::IsUnavailable(id.status())) return false;
    if (OrThrow(id) != life_->id) {
      OrThrow(absl::UnavailableError(
          fmt::format("the Kafka topic {} was deleted and created anew", partition_.topic)));
    }
    return true;
  }

  Split& split_;
  const KafkaTopic given_;
  const std::shared_ptr<SharedTopics> topics_;
  const Partition partition_;
  const std::string origin_;
  const KafkaReading reading_;
  const ConvertRecords convert_;
  const std::shared_ptr<SharedTopics::Life> life_;
  const std::shared_ptr<GroupOffsets> group_;
  int64_t offset_ = 0;
  End end_;
  std::unique_ptr<PartitionReader> reader_;
  // What was fetched after `offset_`, until it is known to be from this life of the topic.
  std::vector<Fetched> unchecked_;
  size_t unchecked_bytes_ = 0;
  int64_t lost_ = 0;
};

template <typename Make>
auto TypedKafkaSource(const KafkaTopic& topic, const KafkaReading& reading, Make make) {
  using T = std::invoke_result_t<Make, Fetched&, const Partition&>;
  return Typed<T>(KafkaSource(
      topic, reading, [make](std::span<Fetched> records, const Partition& partition, Split&) {
        Builder<T> out(records.size());
        for (Fetched& record : records) out.Add(make(record, partition));
        return out.Finish();
      }));
}

}  // namespace

BatchSource KafkaSource(const KafkaTopic& topic, const KafkaReading& reading,
                        ConvertRecords convert) {
  const auto shared = std::make_shared<SharedTopics>(FindTopic(topic, false), reading.group);
  BatchSource source{.name = "kafka(" + topic.topic + ")",
                     .bounded = reading.stop_at_end,
                     .splits = {},
                     .open =
                         [=](Split& split) {
                           return std::make_unique<KafkaReader>(split, topic, shared, reading,
                                                                convert);
                         },
                     .target = shared->found().origin()};
  for (int index = 0; index < shared->found().partitions; ++index)
    source.splits.push_back(std::to_string(index));
  if (source.splits.empty()) source.splits = shared->Splits(kKafkaPatienceMs);
  if (!source.bounded)
    source.find_splits = [shared] { return shared->Splits(kDescribePatienceMs); };
  return source;
}

}  // namespace internal

Source<KafkaRecord> sources::Kafka(const KafkaTopic& topic, StartFrom start, OnLoss on_loss) {
  return internal::TypedKafkaSource(
      topic, {.start = start, .on_loss = on_loss},
      [](internal::Fetched& record, const internal::Partition& /*partition*/) {
        return KafkaRecord{std::move(record.key), std::move(record.value), record.time};
      });
}

Source<KafkaMessage> sources::KafkaMessages(const KafkaTopic& topic, const KafkaReading& reading) {
  return internal::TypedKafkaSource(
      topic, reading, [](internal::Fetched& record, const internal::Partition& partition) {
        return KafkaMessage{
            std::move(record.key), std::move(record.value), record.time,  std::move(record.headers),
            partition.topic,       partition.index,         record.offset};
      });
}

}  // namespace headrace
