// A commit of the job and a transaction of another Kafka cannot be one. So the records first become
// state, under a rising number. Once that is committed, one transaction writes them and the number,
// and after a crash the number in Kafka says whether they must be written again.

#include <utility>

#include "connectors/kafka_topic.h"
#include "fmt/format.h"
#include "headrace/internal/keyed_state.h"
#include "kafka/producer.h"

namespace headrace {
namespace internal {
namespace {

class KafkaOperator final : public Operator {
 public:
  KafkaOperator(Context& context, FoundTopic topic) : Operator(context), topic_(std::move(topic)) {}

  void RestoreOwn(std::string_view value) override { saved_ = Decode<Load>(value); }

  void Open() override {
    id_ = fmt::format("headrace.{}-{:x}-{}", context().job_id(), StableHash(context().stage_name()),
                      context().instance());
    Deliver();
  }

  void Push(BatchPtr batch) override {
    EncodedBatch items = batch->Published();
    context().CountHeld(items.data.size());
    if (items.type == Wire<KafkaRecord>::Name()) {
      std::ranges::move(DecodeAll<KafkaRecord>(std::move(items)), std::back_inserter(records_));
      return;
    }
    for (std::string& text : DecodeAll<std::string>(std::move(items))) {
      records_.push_back({.value = std::move(text)});
    }
  }

  void Save(StateWriter& state) override {
    if (records_.empty() && saved_.records.empty()) return;
    saved_ = {id_, topic_.name, saved_.number + 1, std::exchange(records_, {})};
    state.PutOwn(Encode(saved_));
    state.AfterCommit([this] { Deliver(); });
  }

 private:
  struct Load {
    std::string writer;  // Another job's, if this one started from its snapshot.
    std::string topic;
    int64_t number = 0;
    std::vector<KafkaRecord> records;
  };

  void Deliver() {
    if (saved_.records.empty() || saved_.topic != topic_.name) return;
    const KafkaTransactions::Marker marker{saved_.writer, saved_.topic, saved_.number};
    if (!transactions_) {
      transactions_ = OrThrow(KafkaTransactions::Open(topic_.properties, id_));
      if (OrThrow(KafkaTransactions::IsCommitted(topic_.properties, marker))) return;
    }
    std::vector<OutgoingRecord> outgoing;
    outgoing.reserve(saved_.records.size());
    for (const KafkaRecord& record : saved_.records) {
      outgoing.push_back({.topic = topic_.name.c_str(),
                          .key = record.key,
                          .value = record.value,
                          .time = record.time.time_since_epoch().count()});
    }
    OrThrow(transactions_->Commit(outgoing, marker));
  }

  FoundTopic topic_;
  std::string id_;
  std::vector<KafkaRecord> records_;

  Load saved_;

  std::unique_ptr<KafkaTransactions> transactions_;
};

}  // namespace
}  // namespace internal

AnySink sinks::Kafka(const KafkaTopic& topic) {
  return {.kind = "to-kafka(" + topic.topic + ")",
          .make = internal::FactoryOf<internal::KafkaOperator>(internal::FindTopic(topic, true))};
}

}  // namespace headrace
