#include "storage/kafka/kafka_store.h"

#include <map>
#include <utility>

#include "fmt/format.h"
#include "format/names.h"
#include "format/state_changes.h"
#include "kafka/group_member.h"
#include "kafka/transactions.h"
#include "platform/periodic.h"
#include "spdlog/spdlog.h"
#include "storage/kafka/kafka_registry.h"
#include "storage/kafka/state_mirror.h"

namespace headrace::internal {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

std::string StateLog(const std::string& job, uint32_t slot) {
  return fmt::format("state/{}/{}", job, slot);
}

// Records that point into the appends, and into this.
struct Outgoing {
  absl::Status Add(KafkaTopics& topics, const std::vector<LogAppend>& appends) {
    for (const LogAppend& append : appends) {
      Partition& partition = partitions[append.log];
      if (partition.topic.empty()) {
        ASSIGN_OR_RETURN(partition, topics.Open(append.log));
      }
      records.push_back({partition.topic.c_str(), partition.index, std::nullopt, append.record});
    }
    return absl::OkStatus();
  }

  std::map<std::string, Partition> partitions;
  std::vector<OutgoingRecord> records;
};

class KafkaTail final : public LogTail {
 public:
  explicit KafkaTail(std::unique_ptr<PartitionReader> reader) : reader_(std::move(reader)) {}

  absl::StatusOr<std::optional<StoredRecord>> Next(Duration patience) override {
    ASSIGN_OR_RETURN(auto record, reader_->Poll(patience));
    if (!record) return std::nullopt;
    const auto offset = static_cast<uint64_t>(record->offset);
    return StoredRecord{offset, offset + 1, static_cast<uint64_t>(record->lost),
                        std::move(record->value).value_or("")};
  }
  uint64_t position() const override { return reader_->position(); }
  uint64_t TakeLost() override { return reader_->TakeLost(); }

 private:
  std::unique_ptr<PartitionReader> reader_;
};

class KafkaSlot final : public Slot {
 public:
  KafkaSlot(KafkaTopics& topics, std::shared_ptr<StateMirror> mirror,
            std::unique_ptr<KafkaTransactions> transactions)
      : topics_(topics),
        mirror_(std::move(mirror)),
        state_(mirror_->partition()),
        transactions_(std::move(transactions)) {}

  absl::Status Commit(std::string_view changes, std::vector<LogAppend> appends) override {
    Outgoing outgoing;
    RETURN_IF_ERROR(Catching([&] {
      ForEachChange(changes, [&](std::string_view key, MaybeValue value) {
        outgoing.records.push_back({state_.topic.c_str(), state_.index, key, value});
      });
    }));
    RETURN_IF_ERROR(outgoing.Add(topics_, appends));
    // A mirror that lacks a commit must take no later one.
    if (failure_.ok())
      failure_ = mirror_->Commit(changes, [&] { return transactions_->Commit(outgoing.records); });
    return topics_.ExplainSize(failure_);
  }

  absl::StatusOr<std::string> Fetch(std::string_view prefix, std::string_view rests) override {
    return mirror_->state().Fetch(prefix, rests);
  }
  absl::Status Scan(std::string_view from, const TakeBytesFunction& take) override {
    return mirror_->state().Scan(from, take);
  }

 private:
  KafkaTopics& topics_;
  std::shared_ptr<StateMirror> mirror_;
  const Partition& state_;
  absl::Status failure_;
  std::unique_ptr<KafkaTransactions> transactions_;
};

struct KafkaAssignment final : Assignment {
  std::vector<uint32_t> slots() override {
    const absl::Status refusal = member->refusal();
    if (std::exchange(logged, refusal) != refusal && !refusal.ok())
      spdlog::error("{}", MessageOf(refusal));
    return member->partitions();
  }

  absl::Status logged;
  std::unique_ptr<GroupMember> member;
};

class KafkaStore final : public Store {
 public:
  KafkaStore(const KafkaStoreOptions& options, std::unique_ptr<KafkaAdmin> admin)
      : topics_(options, std::move(admin)),
        registry_(topics_, changes()),
        mirrors_(topics_, options.mirror) {}

  absl::Status Connect(const std::stop_token& give_up) {
    RETURN_IF_ERROR(topics_.Probe());
    ASSIGN_OR_RETURN(const std::string cluster_id, topics_.admin().ClusterId());
    origin_ = topics_.Prefixed(cluster_id);
    RETURN_IF_ERROR(registry_.Start());
    const std::optional<RegistryEntry> format = Get("format");
    ASSIGN_OR_RETURN(const bool unmarked,
                     NeedsFormatMark(format ? std::optional(format->value) : std::nullopt));
    if (unmarked) RETURN_IF_ERROR(Put("format", std::to_string(kStoreFormat)));
    ASSIGN_OR_RETURN(presence_, JoinGroup("members", registry_.topic()));
    for (uint64_t seen = 0; !presence_->has_joined(); changes().Wait(seen, 500ms)) {
      if (give_up.stop_requested()) return absl::CancelledError("interrupted");
      RETURN_IF_ERROR(presence_->refusal());
    }
    // A join ends only once the group has dropped its dead, so a namesake is alive.
    ASSIGN_OR_RETURN(const std::vector<std::string> members, Members());
    const std::string& name = topics_.properties().at("client.id");
    if (std::ranges::count(members, name) > 1) {
      return absl::AlreadyExistsError(fmt::format(
          "the cluster already has a member named '{}': give this one another --name", name));
    }
    prober_.emplace(1s, [this] { topics_.Probe().IgnoreError(); });
    return absl::OkStatus();
  }

  bool clustered() const override { return true; }
  uint64_t max_record_bytes() const override { return topics_.record_bytes(); }
  std::string origin() const override { return origin_; }

  absl::StatusOr<std::vector<std::string>> Members() override {
    RETURN_IF_ERROR(topics_.reachable());
    const std::lock_guard lock(members_mutex_);
    if (SteadyClock::now() - members_time_ > 250ms) {
      ASSIGN_OR_RETURN(members_, topics_.admin().GroupMembers(topics_.Prefixed("members")));
      members_time_ = SteadyClock::now();
    }
    return members_;
  }

  absl::Status Append(std::vector<LogAppend> appends, Durability /*durability*/) override {
    Outgoing outgoing;
    RETURN_IF_ERROR(outgoing.Add(topics_, appends));
    return topics_.Write(outgoing.records).status();
  }
  absl::StatusOr<Extent> Range(const std::string& log) override { return topics_.Range(log); }
  absl::StatusOr<std::unique_ptr<LogTail>> Tail(const std::string& log,
                                                uint64_t position) override {
    ASSIGN_OR_RETURN(const Partition partition, topics_.Open(log));
    ASSIGN_OR_RETURN(auto reader, PartitionReader::Open(topics_.properties(), partition,
                                                        static_cast<int64_t>(position)));
    return std::make_unique<KafkaTail>(std::move(reader));
  }
  absl::Status Trim(const std::string& log, uint64_t before) override {
    return topics_.Trim(log, before);
  }
  absl::Status DeleteLog(const std::string& log) override { return topics_.Delete(log); }
  absl::StatusOr<std::vector<std::string>> Logs(const std::string& prefix) override {
    return topics_.Logs(prefix);
  }

  absl::Status Put(const std::string& key, std::optional<std::string> value) override {
    return registry_.Put(key, value);
  }
  std::optional<RegistryEntry> Get(const std::string& key) override {
    return registry_.copy().Get(key);
  }
  std::vector<RegistryEntry> List(const std::string& prefix) override {
    return registry_.copy().List(prefix);
  }
  absl::Status Refresh() override { return registry_.Refresh(); }

  absl::Status CreateJob(const std::string& job, size_t slots) override {
    RETURN_IF_ERROR(topics_.Open("state/" + job, static_cast<int>(slots)).status());
    return topics_.Open("shuffle/" + job, static_cast<int>(slots)).status();
  }
  absl::Status DeleteJob(const std::string& job) override {
    RETURN_IF_ERROR(topics_.Delete("state/" + job));
    return topics_.Delete("shuffle/" + job);
  }

  absl::StatusOr<std::unique_ptr<Assignment>> Join(const std::string& job) override {
    ASSIGN_OR_RETURN(const Partition state, topics_.Open(StateLog(job, 0)));
    auto assignment = std::make_unique<KafkaAssignment>();
    ASSIGN_OR_RETURN(assignment->member, JoinGroup("slots." + job, state.topic));
    return assignment;
  }

  absl::StatusOr<std::unique_ptr<Slot>> Acquire(const std::string& job, uint32_t slot) override {
    ASSIGN_OR_RETURN(const Partition state, topics_.Open(StateLog(job, slot)));
    ASSIGN_OR_RETURN(auto transactions,
                     KafkaTransactions::Open(topics_.writer_properties(),
                                             topics_.Prefixed(fmt::format("{}-{}", job, slot))));
    ASSIGN_OR_RETURN(auto mirror, mirrors_.Borrow(state));
    return std::make_unique<KafkaSlot>(topics_, std::move(mirror), std::move(transactions));
  }

  absl::Status Scan(const std::string& job, uint32_t slot, const TakeBytesFunction& take) override {
    ASSIGN_OR_RETURN(const Partition state, topics_.Open(StateLog(job, slot)));
    ASSIGN_OR_RETURN(const auto mirror, mirrors_.Borrow(state));
    return mirror->state().Scan("", take);
  }

  void Maintain() override { mirrors_.Maintain(); }  // The brokers apply retention.
  void Interrupt() override { topics_.Interrupt(); }

 private:
  absl::StatusOr<std::unique_ptr<GroupMember>> JoinGroup(const std::string& group,
                                                         const std::string& topic) {
    return GroupMember::Join(topics_.properties(), topics_.Prefixed(group), topic,
                             [this] { changes().Notify(); });
  }

  KafkaTopics topics_;
  KafkaRegistry registry_;
  StateMirrors mirrors_;
  std::string origin_;
  std::unique_ptr<GroupMember> presence_;
  std::mutex members_mutex_;
  std::vector<std::string> members_;
  SteadyClock::time_point members_time_;
  std::optional<Periodic> prober_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenKafkaStore(const KafkaStoreOptions& options,
                                                      const std::stop_token& give_up) {
  if (options.cluster.find('.') != std::string::npos || options.cluster.size() > 64) {
    return absl::InvalidArgumentError("a cluster's name has at most 64 characters, and no '.'");
  }
  RETURN_IF_ERROR(CheckName("cluster", options.cluster));
  if (!options.properties.contains("bootstrap.servers")) {
    return absl::InvalidArgumentError("--kafka-config needs --kafka HOST:PORT");
  }
  while (!give_up.stop_requested()) {
    ASSIGN_OR_RETURN(auto admin, KafkaAdmin::Create(options.properties));
    auto store = std::make_unique<KafkaStore>(options, std::move(admin));
    absl::Status status = store->Connect(give_up);
    if (status.ok()) return store;
    if (!absl::IsUnavailable(status)) return status;
    if (store->Refresh() != status) spdlog::warn("{}. The member keeps trying.", MessageOf(status));
    std::this_thread::sleep_for(500ms);
  }
  return absl::CancelledError("interrupted");
}

}  // namespace headrace::internal
