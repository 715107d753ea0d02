// Topics, offsets and groups.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kafka/handle.h"

namespace headrace::internal {

struct Partition {
  std::string topic;
  int index = 0;
  auto operator<=>(const Partition&) const = default;
};

struct TopicDescription {
  std::string id;  // A topic that is deleted and made again has another.
  int partitions = 0;
};

// Thread-safe.
class KafkaAdmin {
 public:
  static absl::StatusOr<std::unique_ptr<KafkaAdmin>> Create(const KafkaProperties& properties);
  explicit KafkaAdmin(std::unique_ptr<KafkaHandle> handle) : handle_(std::move(handle)) {}

  // Each with its number of partitions.
  absl::StatusOr<std::map<std::string, int>> Topics(int patience_ms = kKafkaPatienceMs);
  // Zero if there is no such topic.
  absl::StatusOr<int> Partitions(const std::string& topic, int patience_ms);
  // kUnavailable if there is no such topic.
  absl::StatusOr<TopicDescription> Describe(const std::string& topic, int patience_ms);
  absl::StatusOr<std::string> ClusterId();

  // With the broker's replication factor. Returns once it can be used. It may exist already.
  absl::Status CreateTopic(const std::string& topic, int partitions, const KafkaProperties& config);
  // It need not exist.
  absl::Status DeleteTopic(const std::string& topic);
  absl::Status DeleteRecords(const Partition& partition, int64_t before);

  // The first offset, and the end with all open transactions.
  absl::StatusOr<std::pair<int64_t, int64_t>> Offsets(const Partition& partition,
                                                      int patience_ms = kKafkaPatienceMs);
  // That of the first record of that time or later. Negative if there is none.
  absl::StatusOr<int64_t> OffsetAt(const Partition& partition, int64_t time) {
    return handle_->OffsetAt(partition.topic, partition.index, time, kKafkaPatienceMs);
  }
  // Of a group that has no members.
  absl::Status SetGroupOffsets(const std::string& group,
                               const std::map<Partition, int64_t>& offsets, int patience_ms);
  // Their client ids.
  absl::StatusOr<std::vector<std::string>> GroupMembers(const std::string& group);

 private:
  using Send = std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;
  absl::StatusOr<Owned<rd_kafka_event_t>> Ask(const Send& send, std::string_view action,
                                              int patience_ms = kKafkaPatienceMs);

  std::unique_ptr<KafkaHandle> handle_;
};

}  // namespace headrace::internal
