// Reads the committed records of one partition, outside any consumer group.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "headrace/time.h"
#include "kafka/admin.h"

namespace headrace::internal {

// For one thread at a time.
class PartitionReader {
 public:
  // Valid until the next Poll.
  struct Record {
    int64_t offset = 0;
    int64_t lost = 0;  // Offsets that retention removed between the previous record and this.
    std::optional<std::string_view> key;
    std::optional<std::string_view> value;
    Timestamp time;
  };

  // After a Poll that found nothing, `waker` is called once there may be more.
  static absl::StatusOr<std::unique_ptr<PartitionReader>> Open(const KafkaProperties& properties,
                                                               const Partition& partition,
                                                               int64_t offset,
                                                               std::function<void()> waker = {});
  ~PartitionReader();

  // It waits out a broker that is away. It may return nothing before `patience` is over.
  absl::StatusOr<std::optional<Record>> Poll(Duration patience);

  // All before this offset has been returned. Markers and aborted records take up offsets too.
  int64_t position() const { return position_; }
  // No committed record lay beyond `position` when the broker last answered.
  bool at_end() const { return at_end_; }

 private:
  absl::Status Start(int64_t offset);

  Partition partition_;
  std::function<void()> waker_;
  std::unique_ptr<KafkaHandle> handle_;
  Owned<rd_kafka_topic_t> topic_{nullptr, rd_kafka_topic_destroy};
  Owned<rd_kafka_queue_t> queue_{nullptr, rd_kafka_queue_destroy};
  Owned<rd_kafka_message_t> message_{nullptr, rd_kafka_message_destroy};
  bool started_ = false;
  bool at_end_ = false;
  int64_t position_ = 0;
  int64_t lost_ = 0;
};

}  // namespace headrace::internal
