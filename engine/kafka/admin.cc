#include "kafka/admin.h"

#include <algorithm>
#include <chrono>
#include <span>
#include <thread>

namespace headrace::internal {
namespace {

constexpr int kTryMs = 3000;

absl::Status CheckTopicResult(KafkaHandle& handle, const rd_kafka_topic_result_t* result,
                              rd_kafka_resp_err_t harmless, std::string_view action) {
  const rd_kafka_resp_err_t code = rd_kafka_topic_result_error(result);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR || code == harmless) return absl::OkStatus();
  const char* detail = rd_kafka_topic_result_error_string(result);
  return handle.Check(code, action, detail == nullptr ? "" : detail);
}

}  // namespace

absl::StatusOr<std::unique_ptr<KafkaAdmin>> KafkaAdmin::Create(const KafkaProperties& properties) {
  // Some calls outlast their own timeout by this one when the broker has gone.
  const KafkaProperties advised =
      Merged(properties, {{"socket.timeout.ms", std::to_string(kTryMs)}});
  ASSIGN_OR_RETURN(auto handle,
                   KafkaHandle::Create(RD_KAFKA_CONSUMER,
                                       Merged({{"isolation.level", "read_uncommitted"}}, advised)));
  return std::make_unique<KafkaAdmin>(std::move(handle));
}

absl::StatusOr<std::map<std::string, int>> KafkaAdmin::Topics(int patience_ms) {
  const rd_kafka_metadata_t* metadata = nullptr;
  RETURN_IF_ERROR(handle_->Check(
      rd_kafka_metadata(handle_->get(), 1, nullptr, &metadata, patience_ms), "list topics"));
  std::map<std::string, int> topics;
  for (const rd_kafka_metadata_topic_t& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    if (topic.partition_cnt > 0) topics[topic.topic] = topic.partition_cnt;
  }
  rd_kafka_metadata_destroy(metadata);
  return topics;
}

absl::StatusOr<int> KafkaAdmin::Partitions(const std::string& topic, int patience_ms) {
  const Owned<rd_kafka_topic_t> only(rd_kafka_topic_new(handle_->get(), topic.c_str(), nullptr),
                                     rd_kafka_topic_destroy);
  if (!only) return 0;
  const rd_kafka_metadata_t* metadata = nullptr;
  RETURN_IF_ERROR(
      handle_->Check(rd_kafka_metadata(handle_->get(), 0, only.get(), &metadata, patience_ms),
                     "describe " + topic));
  const rd_kafka_metadata_topic_t found = *metadata->topics;
  rd_kafka_metadata_destroy(metadata);
  if (found.err != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART &&
      found.err != RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE) {
    RETURN_IF_ERROR(handle_->Check(found.err, "describe " + topic));
  }
  return found.partition_cnt;
}

absl::StatusOr<TopicDescription> KafkaAdmin::Describe(const std::string& topic, int patience_ms) {
  const std::string action = "describe " + topic;
  const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    const char* one = topic.c_str();
    const Owned<rd_kafka_TopicCollection_t> topics(rd_kafka_TopicCollection_of_topic_names(&one, 1),
                                                   rd_kafka_TopicCollection_destroy);
    rd_kafka_DescribeTopics(handle_->get(), topics.get(), options, queue);
  };
  ASSIGN_OR_RETURN(const auto event, Ask(send, action, patience_ms));
  size_t count = 0;
  const rd_kafka_TopicDescription_t* found =
      *rd_kafka_DescribeTopics_result_topics(event.get(), &count);
  RETURN_IF_ERROR(
      handle_->Check(rd_kafka_error_code(rd_kafka_TopicDescription_error(found)), action));
  rd_kafka_TopicDescription_partitions(found, &count);
  return TopicDescription{rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(found)),
                          static_cast<int>(count)};
}

absl::StatusOr<std::string> KafkaAdmin::ClusterId() {
  char* id = rd_kafka_clusterid(handle_->get(), kKafkaPatienceMs);
  if (id == nullptr) return handle_->Check(RD_KAFKA_RESP_ERR__TIMED_OUT, "name its cluster");
  std::string copy = id;
  rd_kafka_mem_free(handle_->get(), id);
  return copy;
}

absl::StatusOr<Owned<rd_kafka_event_t>> KafkaAdmin::Ask(const Send& send, std::string_view action,
                                                        int patience_ms) {
  const Owned<rd_kafka_queue_t> queue(rd_kafka_queue_new(handle_->get()), rd_kafka_queue_destroy);
  const Owned<rd_kafka_AdminOptions_t> options(
      rd_kafka_AdminOptions_new(handle_->get(), RD_KAFKA_ADMIN_OP_ANY),
      rd_kafka_AdminOptions_destroy);
  rd_kafka_AdminOptions_set_request_timeout(options.get(), patience_ms, nullptr, 0);
  rd_kafka_AdminOptions_set_operation_timeout(options.get(), patience_ms, nullptr, 0);
  send(options.get(), queue.get());
  Owned<rd_kafka_event_t> event(rd_kafka_queue_poll(queue.get(), -1), rd_kafka_event_destroy);
  RETURN_IF_ERROR(handle_->Check(rd_kafka_event_error(event.get()), action));
  return event;
}

absl::Status KafkaAdmin::CreateTopic(const std::string& topic, int partitions,
                                     const KafkaProperties& config) {
  const std::string action = "create the topic " + topic;
  const Owned<rd_kafka_NewTopic_t> wanted(
      rd_kafka_NewTopic_new(topic.c_str(), partitions, -1, nullptr, 0), rd_kafka_NewTopic_destroy);
  for (const auto& [key, value] : config) {
    rd_kafka_NewTopic_set_config(wanted.get(), key.c_str(), value.c_str());
  }
  const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_NewTopic_t* one = wanted.get();
    rd_kafka_CreateTopics(handle_->get(), &one, 1, options, queue);
  };
  ASSIGN_OR_RETURN(const auto event, Ask(send, action));
  size_t count = 0;
  RETURN_IF_ERROR(CheckTopicResult(*handle_,
                                   *rd_kafka_CreateTopics_result_topics(event.get(), &count),
                                   RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS, action));
  // Brokers learn of it a little after the controller.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  for (; std::chrono::steady_clock::now() < deadline;
       std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    ASSIGN_OR_RETURN(const auto topics, Topics());
    if (topics.contains(topic) && Offsets({topic, topics.at(topic) - 1}).ok())
      return absl::OkStatus();
  }
  return handle_->Check(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, action);
}

absl::Status KafkaAdmin::DeleteTopic(const std::string& topic) {
  const std::string action = "delete the topic " + topic;
  const Owned<rd_kafka_DeleteTopic_t> doomed(rd_kafka_DeleteTopic_new(topic.c_str()),
                                             rd_kafka_DeleteTopic_destroy);
  const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_DeleteTopic_t* one = doomed.get();
    rd_kafka_DeleteTopics(handle_->get(), &one, 1, options, queue);
  };
  ASSIGN_OR_RETURN(const auto event, Ask(send, action));
  size_t count = 0;
  return CheckTopicResult(*handle_, *rd_kafka_DeleteTopics_result_topics(event.get(), &count),
                          RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, action);
}

absl::Status KafkaAdmin::DeleteRecords(const Partition& partition, int64_t before) {
  const std::string action = "trim the topic " + partition.topic;
  const Owned<rd_kafka_DeleteRecords_t> doomed(
      rd_kafka_DeleteRecords_new(OnePartition(partition.topic, partition.index, before).get()),
      rd_kafka_DeleteRecords_destroy);
  const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_DeleteRecords_t* one = doomed.get();
    rd_kafka_DeleteRecords(handle_->get(), &one, 1, options, queue);
  };
  ASSIGN_OR_RETURN(const auto event, Ask(send, action));
  return handle_->Check(rd_kafka_DeleteRecords_result_offsets(event.get())->elems->err, action);
}

absl::StatusOr<std::pair<int64_t, int64_t>> KafkaAdmin::Offsets(const Partition& partition,
                                                                int patience_ms) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(patience_ms);
  while (true) {
    auto offsets = handle_->Offsets(partition.topic, partition.index, kTryMs);
    if (!absl::IsUnavailable(offsets.status()) || std::chrono::steady_clock::now() > deadline) {
      return offsets;
    }
    // The partition may have a new leader.
    const absl::StatusOr<int> partitions = Partitions(partition.topic, kTryMs);
    if (partitions.ok() && *partitions <= partition.index) return offsets;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

absl::Status KafkaAdmin::SetGroupOffsets(const std::string& group,
                                         const std::map<Partition, int64_t>& offsets,
                                         int patience_ms) {
  const std::string action = "set the offsets of the group " + group;
  const Owned<rd_kafka_topic_partition_list_t> list(rd_kafka_topic_partition_list_new(0),
                                                    rd_kafka_topic_partition_list_destroy);
  for (const auto& [partition, offset] : offsets) {
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.index)
        ->offset = offset;
  }
  const Owned<rd_kafka_AlterConsumerGroupOffsets_t> request(
      rd_kafka_AlterConsumerGroupOffsets_new(group.c_str(), list.get()),
      rd_kafka_AlterConsumerGroupOffsets_destroy);
  const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    rd_kafka_AlterConsumerGroupOffsets_t* one = request.get();
    rd_kafka_AlterConsumerGroupOffsets(handle_->get(), &one, 1, options, queue);
  };
  ASSIGN_OR_RETURN(const auto event, Ask(send, action, patience_ms));
  size_t count = 0;
  const rd_kafka_group_result_t* result =
      *rd_kafka_AlterConsumerGroupOffsets_result_groups(event.get(), &count);
  RETURN_IF_ERROR(handle_->Check(rd_kafka_error_code(rd_kafka_group_result_error(result)), action));
  const rd_kafka_topic_partition_list_t* answers = rd_kafka_group_result_partitions(result);
  for (int i = 0; answers != nullptr && i < answers->cnt; ++i)
    RETURN_IF_ERROR(handle_->Check(answers->elems[i].err, action));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> KafkaAdmin::GroupMembers(const std::string& group) {
  const auto send = [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* queue) {
    const char* one = group.c_str();
    rd_kafka_DescribeConsumerGroups(handle_->get(), &one, 1, options, queue);
  };
  ASSIGN_OR_RETURN(const auto event, Ask(send, "describe the group " + group));
  size_t count = 0;
  const rd_kafka_ConsumerGroupDescription_t* found =
      *rd_kafka_DescribeConsumerGroups_result_groups(event.get(), &count);
  RETURN_IF_ERROR(
      handle_->Check(rd_kafka_error_code(rd_kafka_ConsumerGroupDescription_error(found)),
                     "describe the group " + group));
  std::vector<std::string> members(rd_kafka_ConsumerGroupDescription_member_count(found));
  for (size_t i = 0; i < members.size(); ++i) {
    members[i] =
        rd_kafka_MemberDescription_client_id(rd_kafka_ConsumerGroupDescription_member(found, i));
  }
  std::ranges::sort(members);

  return members;
}

}  // namespace headrace::internal
