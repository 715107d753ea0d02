#include "kafka/partition_reader.h"

#include <algorithm>
#include <utility>

#include "fmt/format.h"

namespace headrace::internal {
namespace {

std::optional<std::string_view> View(const void* bytes, size_t size) {
  if (bytes == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(bytes), size);
}

}  // namespace

absl::StatusOr<std::unique_ptr<PartitionReader>> PartitionReader::Open(
    const KafkaProperties& properties, const Partition& partition, int64_t offset,
    std::function<void()> waker) {
  const KafkaProperties needed = {{"isolation.level", "read_committed"},
                                  {"enable.partition.eof", "true"},
                                  {"auto.offset.reset", "error"},
                                  {"auto.commit.enable", "false"},
                                  {"enable.auto.offset.store", "false"}};
  // A full queue stalls fetching for a second in this librdkafka, so it holds a second's worth.
  const KafkaProperties advised = {{"queued.max.messages.kbytes", "65536"},
                                   {"queued.min.messages", "500000"},
                                   {"fetch.wait.max.ms", "100"},
                                   {"fetch.error.backoff.ms", "50"}};
  auto reader = std::make_unique<PartitionReader>();
  reader->partition_ = partition;
  reader->waker_ = std::move(waker);
  ASSIGN_OR_RETURN(
      reader->handle_,
      KafkaHandle::Create(RD_KAFKA_CONSUMER, Merged(Merged(needed, properties), advised)));
  rd_kafka_t* client = reader->handle_->get();
  reader->topic_.reset(rd_kafka_topic_new(client, partition.topic.c_str(), nullptr));
  if (!reader->topic_)
    return reader->handle_->Check(rd_kafka_last_error(), "open " + partition.topic);
  reader->queue_.reset(rd_kafka_queue_new(client));
  if (reader->waker_) {
    rd_kafka_queue_cb_event_enable(
        reader->queue_.get(),
        [](rd_kafka_t* /*client*/, void* self) { static_cast<PartitionReader*>(self)->waker_(); },
        reader.get());
  }
  RETURN_IF_ERROR(reader->Start(offset));
  return reader;
}

PartitionReader::~PartitionReader() {
  message_.reset();
  if (started_) rd_kafka_consume_stop(topic_.get(), partition_.index);
}

absl::Status PartitionReader::Start(int64_t offset) {
  if (started_) rd_kafka_consume_stop(topic_.get(), partition_.index);
  position_ = offset;
  started_ =
      rd_kafka_consume_start_queue(topic_.get(), partition_.index, offset, queue_.get()) == 0;
  return started_ ? absl::OkStatus()
                  : handle_->Check(rd_kafka_last_error(), "read " + partition_.topic);
}

absl::StatusOr<std::optional<PartitionReader::Record>> PartitionReader::Poll(Duration patience) {
  for (auto wait = static_cast<int>(patience.count());; wait = 0) {
    message_.reset(rd_kafka_consume_queue(queue_.get(), wait));
    if (!message_) return std::nullopt;
    const rd_kafka_message_t& message = *message_;
    if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      at_end_ = false;
      position_ = message.offset + 1;
      return Record{message.offset, std::exchange(lost_, 0), View(message.key, message.key_len),
                    View(message.payload, message.len),
                    Timestamp(Duration(rd_kafka_message_timestamp(&message, nullptr)))};
    }
    if (message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      at_end_ = true;
      position_ = std::max(position_, message.offset);
      if (!waker_) return std::nullopt;
    } else if (message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
      ASSIGN_OR_RETURN(const auto offsets,
                       handle_->Offsets(partition_.topic, partition_.index, kKafkaPatienceMs));
      const auto [begin, end] = offsets;
      if (position_ > end && position_ > begin) {
        return absl::InvalidArgumentError(fmt::format(
            "partition {} of the Kafka topic {} ends at {}, before the reader's offset {}: it was "
            "truncated or created anew",
            partition_.index, partition_.topic, end, position_));
      }
      lost_ += std::max<int64_t>(begin - position_, 0);
      RETURN_IF_ERROR(Start(std::max(begin, position_)));
    } else if (message.err != RD_KAFKA_RESP_ERR__TRANSPORT) {
      return handle_->Check(message.err, "read " + partition_.topic,
                            rd_kafka_message_errstr(&message));
    }
  }
}

}  // namespace headrace::internal
