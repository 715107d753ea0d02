#include "kafka/producer.h"

#include <algorithm>
#include <utility>

namespace headrace::internal {
namespace {

KafkaProperties ProducerProperties(const KafkaProperties& given) {
  return Merged(Merged({{"enable.idempotence", "true"}}, given),
                {{"partitioner", "murmur2_random"},
                 {"queue.buffering.max.messages", "2000000000"},
                 {"queue.buffering.max.kbytes", "2000000000"},
                 {"retry.backoff.ms", "10"}});
}

absl::Status Enqueue(KafkaHandle& handle, const OutgoingRecord& record, void* opaque) {
  // A null pointer means no key or value, so an empty one needs another.
  const auto data = [](const std::optional<std::string_view>& bytes) -> void* {
    return bytes ? const_cast<char*>(bytes->empty() ? "" : bytes->data()) : nullptr;
  };
  const rd_kafka_resp_err_t code = rd_kafka_producev(
      handle.get(), RD_KAFKA_V_TOPIC(record.topic), RD_KAFKA_V_PARTITION(record.partition),
      RD_KAFKA_V_KEY(data(record.key), record.key.value_or("").size()),
      RD_KAFKA_V_VALUE(data(record.value), record.value.value_or("").size()),
      RD_KAFKA_V_TIMESTAMP(record.time), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
      RD_KAFKA_V_OPAQUE(opaque), RD_KAFKA_V_END);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return absl::OkStatus();
  return handle.Check(code, std::string("write to ") + record.topic);
}

void Purge(const KafkaHandle& handle) {
  rd_kafka_purge(handle.get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
}

struct Receipts {
  size_t count = 0;
  int64_t offset = 0;
  rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
};

}  // namespace

absl::StatusOr<std::unique_ptr<KafkaProducer>> KafkaProducer::Create(
    const KafkaProperties& properties) {
  auto producer = std::make_unique<KafkaProducer>();
  ASSIGN_OR_RETURN(producer->handle_,
                   KafkaHandle::Create(
                       RD_KAFKA_PRODUCER,
                       Merged(ProducerProperties(properties),
                              {{"linger.ms", "0"}, {"message.timeout.ms", "30000"}}),
                       [](rd_kafka_conf_t* conf) { rd_kafka_conf_set_dr_msg_cb(conf, Delivered); },
                       producer.get()));
  producer->poller_ = std::jthread([client =
                                        producer->handle_->get()](const std::stop_token& stop) {
    const std::stop_callback wake(stop, [&] {
      const Owned<rd_kafka_queue_t> queue(rd_kafka_queue_get_main(client), rd_kafka_queue_destroy);
      rd_kafka_queue_yield(queue.get());
    });
    while (!stop.stop_requested()) rd_kafka_poll(client, 500);
  });
  return producer;
}

KafkaProducer::~KafkaProducer() = default;

void KafkaProducer::Delivered(rd_kafka_t* /*client*/, const rd_kafka_message_t* message,
                              void* opaque) {
  auto& producer = *static_cast<KafkaProducer*>(KafkaHandle::OwnerOf(opaque));
  auto& receipts = *static_cast<Receipts*>(message->_private);
  const std::lock_guard lock(producer.mutex_);
  ++receipts.count;
  receipts.offset = std::max(receipts.offset, message->offset);
  if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) receipts.error = message->err;
  producer.delivered_.notify_all();
}

absl::StatusOr<int64_t> KafkaProducer::Write(std::span<const OutgoingRecord> records) {
  Receipts receipts;
  absl::Status status;
  size_t sent = 0;
  while (sent < records.size() && (status = Enqueue(*handle_, records[sent], &receipts)).ok())
    ++sent;
  std::unique_lock lock(mutex_);
  delivered_.wait(lock, [&] { return receipts.count == sent; });
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(handle_->Check(receipts.error, "store a record"));
  return receipts.offset;
}

bool KafkaProducer::broken() const {
  return rd_kafka_fatal_error(handle_->get(), nullptr, 0) != RD_KAFKA_RESP_ERR_NO_ERROR;
}

void KafkaProducer::Interrupt() { Purge(*handle_); }

absl::StatusOr<std::unique_ptr<KafkaTransactions>> KafkaTransactions::Open(
    const KafkaProperties& properties, const std::string& id) {
  auto transactions = std::make_unique<KafkaTransactions>();
  // A dead owner's open transaction holds up readers until it is fenced, or for this long.
  ASSIGN_OR_RETURN(
      transactions->handle_,
      KafkaHandle::Create(RD_KAFKA_PRODUCER,
                          Merged(ProducerProperties(Merged({{"transactional.id", id}}, properties)),
                                 {{"transaction.timeout.ms", "30000"}})));
  KafkaHandle& handle = *transactions->handle_;
  // Without a connection, librdkafka looks for the coordinator only after half a second.
  const rd_kafka_metadata_t* metadata = nullptr;
  RETURN_IF_ERROR(handle.Check(
      rd_kafka_metadata(handle.get(), 0, nullptr, &metadata, kKafkaPatienceMs), "answer"));
  rd_kafka_metadata_destroy(metadata);
  RETURN_IF_ERROR(handle.Check(rd_kafka_init_transactions(handle.get(), kKafkaPatienceMs),
                               "begin transactions"));
  return transactions;
}

KafkaTransactions::~KafkaTransactions() {
  if (handle_) Purge(*handle_);
}

absl::Status KafkaTransactions::Commit(std::span<const OutgoingRecord> records,
                                       const std::optional<Marker>& marker) {
  if (failure_.ok()) failure_ = Attempt(records, marker);
  return failure_;
}

absl::Status KafkaTransactions::Attempt(std::span<const OutgoingRecord> records,
                                        const std::optional<Marker>& marker) {
  rd_kafka_t* client = handle_->get();
  RETURN_IF_ERROR(handle_->Check(rd_kafka_begin_transaction(client), "begin a transaction"));
  for (const OutgoingRecord& record : records) RETURN_IF_ERROR(Enqueue(*handle_, record, nullptr));
  if (marker) {
    const Owned<rd_kafka_consumer_group_metadata_t> group(
        rd_kafka_consumer_group_metadata_new(marker->group.c_str()),
        rd_kafka_consumer_group_metadata_destroy);
    RETURN_IF_ERROR(handle_->Check(rd_kafka_send_offsets_to_transaction(
                                       client, OnePartition(marker->topic, 0, marker->number).get(),
                                       group.get(), kKafkaPatienceMs),
                                   "mark a transaction"));
  }
  return handle_->Check(rd_kafka_commit_transaction(client, kKafkaPatienceMs), "commit");
}

absl::StatusOr<bool> KafkaTransactions::IsCommitted(const KafkaProperties& properties,
                                                    const Marker& marker) {
  ASSIGN_OR_RETURN(
      const auto handle,
      KafkaHandle::Create(
          RD_KAFKA_CONSUMER,
          Merged({{"group.id", marker.group}, {"isolation.level", "read_committed"}}, properties)));
  const auto offsets = OnePartition(marker.topic, 0, RD_KAFKA_OFFSET_INVALID);
  RETURN_IF_ERROR(handle->Check(rd_kafka_committed(handle->get(), offsets.get(), kKafkaPatienceMs),
                                "read a group's offset"));
  RETURN_IF_ERROR(handle->Check(offsets->elems->err, "read a group's offset"));
  return offsets->elems->offset >= marker.number;
}

}  // namespace headrace::internal
