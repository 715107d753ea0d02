#include "storage/kafka_topics.h"

#include <algorithm>
#include <utility>

#include "plan/scalar_text.h"
#include "spdlog/spdlog.h"

namespace headrace::internal {
namespace {

// A broker takes requests of up to 100 MiB unless told otherwise.
const std::string kMaxRecordBytes = std::to_string(96 << 20);
constexpr int kProbePatienceMs = 4000;

}  // namespace

KafkaTopics::KafkaTopics(const KafkaStoreOptions& options, std::unique_ptr<KafkaAdmin> admin)
    : options_(options),
      properties_(Merged({{"client.id", options.member}, {"allow.auto.create.topics", "false"}},
                         options.properties)),
      writer_properties_(Merged(properties_, {{"message.max.bytes", kMaxRecordBytes}})),
      admin_(std::move(admin)) {}

Partition KafkaTopics::Locate(const std::string& log) const {
  const size_t kind = log.find('/');
  if (kind == std::string::npos) return {Prefixed(log)};
  const size_t name = std::min(log.find('/', kind + 1), log.size());
  return {Prefixed(log.substr(0, name).replace(kind, 1, ".")),
          ParseNumber<int>(log.substr(std::min(name + 1, log.size()))).value_or(0)};
}

KafkaProperties KafkaTopics::ConfigOf(const std::string& log) const {
  // Kafka compacts and deletes only segments that are closed.
  KafkaProperties config = {{"max.message.bytes", kMaxRecordBytes},
                            {"segment.bytes", std::to_string(128 << 20)},
                            {"segment.ms", "600000"},
                            {"retention.ms", "-1"},
                            {"retention.bytes", "-1"},
                            {"cleanup.policy", "delete"}};
  if (log == "registry" || log.starts_with("state/")) config["cleanup.policy"] = "compact";
  if (const std::optional<uint64_t> bytes = options_.retention.BytesFor(log)) {
    config["retention.bytes"] = std::to_string(*bytes);
    config["retention.ms"] = std::to_string(options_.retention.age.count());
  }
  return config;
}

absl::Status KafkaTopics::Learn(int patience_ms) {
  ASSIGN_OR_RETURN(const auto topics, admin_->Topics(patience_ms));
  const std::lock_guard lock(mutex_);
  known_.clear();
  for (const auto& [topic, partitions] : topics) {
    if (topic.starts_with(Prefixed(""))) known_.insert(topic);
  }
  return absl::OkStatus();
}

absl::Status KafkaTopics::Probe() {
  const absl::Status status = Learn(kProbePatienceMs);
  const std::lock_guard lock(mutex_);
  if (status.ok() && !reachable_.ok()) spdlog::info("Kafka is reachable again");
  if (!status.ok() && status != reachable_) {
    spdlog::warn("{}. The member keeps trying.", MessageOf(status));
  }
  if (!status.ok() && producer_) producer_->Interrupt();
  return reachable_ = status;
}

absl::Status KafkaTopics::reachable() {
  const std::lock_guard lock(mutex_);
  return interrupted_ ? absl::UnavailableError("the member is stopping") : reachable_;
}

void KafkaTopics::Interrupt() {
  const std::lock_guard lock(mutex_);
  interrupted_ = true;
  if (producer_) producer_->Interrupt();
}

absl::StatusOr<bool> KafkaTopics::Exists(const std::string& topic) {
  RETURN_IF_ERROR(reachable());
  const auto known = [&] {
    const std::lock_guard lock(mutex_);
    return known_.contains(topic);
  };
  if (!known()) RETURN_IF_ERROR(Learn(kKafkaPatienceMs));
  return known();
}

absl::StatusOr<Partition> KafkaTopics::Open(const std::string& log, int partitions) {
  Partition partition = Locate(log);
  ASSIGN_OR_RETURN(const bool exists, Exists(partition.topic));
  if (exists) return partition;
  if (std::ranges::count(log, '/') > 1) return absl::UnavailableError(log + " does not exist");
  RETURN_IF_ERROR(admin_->CreateTopic(partition.topic, partitions, ConfigOf(log)));
  return partition;
}

absl::Status KafkaTopics::Delete(const std::string& log) {
  RETURN_IF_ERROR(reachable());
  RETURN_IF_ERROR(admin_->DeleteTopic(Locate(log).topic));
  const std::lock_guard lock(mutex_);
  known_.erase(Locate(log).topic);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> KafkaTopics::Logs(const std::string& prefix) {
  RETURN_IF_ERROR(reachable());
  RETURN_IF_ERROR(Learn(kKafkaPatienceMs));
  const std::string start = Locate(prefix).topic;
  std::vector<std::string> logs;
  const std::lock_guard lock(mutex_);
  for (const std::string& topic : known_) {
    if (topic.starts_with(start)) logs.push_back(prefix + topic.substr(start.size()));
  }
  return logs;
}

absl::StatusOr<Extent> KafkaTopics::Range(const std::string& log) {
  const Partition partition = Locate(log);
  ASSIGN_OR_RETURN(const bool exists, Exists(partition.topic));
  if (!exists) return Extent();
  ASSIGN_OR_RETURN(const auto offsets, admin_->Offsets(partition));
  return Extent{static_cast<uint64_t>(offsets.first), static_cast<uint64_t>(offsets.second)};
}

absl::Status KafkaTopics::Trim(const std::string& log, uint64_t before) {
  ASSIGN_OR_RETURN(const Extent extent, Range(log));
  before = std::min(before, extent.end);
  if (before <= extent.begin) return absl::OkStatus();
  return admin_->DeleteRecords(Locate(log), static_cast<int64_t>(before));
}

absl::StatusOr<int64_t> KafkaTopics::Write(std::span<const OutgoingRecord> records) {
  RETURN_IF_ERROR(reachable());
  std::unique_lock lock(mutex_);
  if (!producer_ || producer_->broken()) {
    ASSIGN_OR_RETURN(producer_, KafkaProducer::Create(writer_properties_));
  }
  const std::shared_ptr<KafkaProducer> producer = producer_;
  lock.unlock();
  return producer->Write(records);
}

}  // namespace headrace::internal
