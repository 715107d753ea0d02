#include "member/backlog/probes.h"

#include <algorithm>
#include <utility>

#include "headrace/v1/types.pb.h"
#include "kafka/partition_reader.h"
#include "member/backlog/file_probe.h"
#include "member/data/registry.h"

namespace headrace::internal {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr Duration kProbePatience = 2s;

absl::StatusOr<KafkaProperties> PropertiesOf(const KafkaMark& mark) {
  KafkaProperties given = Merged({{"bootstrap.servers", mark.brokers}}, mark.properties);
  if (mark.properties_file.empty()) return given;
  ASSIGN_OR_RETURN(const KafkaProperties more, ReadKafkaProperties(mark.properties_file));
  return Merged(given, more);
}

absl::StatusOr<Glimpse> LookAtKafka(const KafkaMark& mark, const Stretch& stretch) {
  ASSIGN_OR_RETURN(const KafkaProperties properties, PropertiesOf(mark));
  ASSIGN_OR_RETURN(
      const auto reader,
      PartitionReader::Open(Merged({{"queued.min.messages", "1"}}, properties),
                            {mark.topic, mark.partition}, static_cast<int64_t>(stretch.done)));
  for (const auto deadline = SteadyClock::now() + kProbePatience; SteadyClock::now() < deadline;) {
    ASSIGN_OR_RETURN(const auto record, reader->Poll(100ms));
    if (record && record->time > Timestamp()) return Glimpse{.oldest = record->time};
    if (record) break;
    if (reader->at_end()) return Glimpse{.items_per_unit = 0, .is_whole = true};  // Only markers.
  }
  return Glimpse();
}

}  // namespace

absl::StatusOr<Stretch> Probes::Measure(const Bookmark& bookmark) {
  if (const auto* log = std::get_if<LogMark>(&bookmark)) return MeasureLog(*log);
  if (const auto* kafka = std::get_if<KafkaMark>(&bookmark)) return MeasureKafka(*kafka);
  Stretch stretch;
  if (const auto* files = std::get_if<FilesMark>(&bookmark)) {
    RETURN_IF_ERROR(Catching([&] { stretch = MeasureFiles(*files); }));
    return stretch;
  }
  const auto& count = std::get<CountMark>(bookmark);
  return Stretch{count.done, count.items.value_or(count.bytes.value_or(0)),
                 count.items ? Stretch::Unit::kItems : Stretch::Unit::kBytes, count.bytes};
}

absl::StatusOr<Glimpse> Probes::Look(const Bookmark& bookmark, const Stretch& stretch) {
  if (const auto* log = std::get_if<LogMark>(&bookmark)) return LookAtLog(*log, stretch);
  if (const auto* kafka = std::get_if<KafkaMark>(&bookmark)) return LookAtKafka(*kafka, stretch);
  Glimpse glimpse;
  if (const auto* files = std::get_if<FilesMark>(&bookmark))
    RETURN_IF_ERROR(Catching([&] { glimpse = LookAtFiles(*files); }));
  return glimpse;
}

bool Probes::IsCheapToLook(const Bookmark& bookmark) const {
  return !std::holds_alternative<KafkaMark>(bookmark) &&
         !(std::holds_alternative<LogMark>(bookmark) && store_.clustered());
}

void Probes::Tidy() {
  std::erase_if(brokers_,
                [](const auto& each) { return each.second.used < SteadyClock::now() - 1min; });
}

absl::StatusOr<Stretch> Probes::MeasureLog(const LogMark& mark) {
  ASSIGN_OR_RETURN(const Extent extent, store_.Range(mark.log));
  const bool counts_items = !store_.clustered();
  const uint64_t done = std::max(extent.begin, mark.position + (counts_items ? mark.items : 0));
  Stretch stretch{done, extent.end - std::min(extent.end, done)};
  if (counts_items) return stretch;
  stretch.unit = Stretch::Unit::kRecords;
  stretch.begun = done == mark.position ? mark.items : 0;
  return stretch;
}

absl::StatusOr<Glimpse> Probes::LookAtLog(const LogMark& mark, const Stretch& stretch) {
  constexpr size_t kSampleBytes = size_t{4} << 20;
  const uint64_t end = stretch.done + stretch.waiting;
  ASSIGN_OR_RETURN(const auto tail, store_.Tail(mark.log, stretch.done));
  Glimpse glimpse;
  uint64_t items = 0;
  size_t bytes = 0;
  for (const auto deadline = SteadyClock::now() + kProbePatience;
       tail->position() < end && bytes < kSampleBytes && SteadyClock::now() < deadline;) {
    ASSIGN_OR_RETURN(const std::optional<StoredRecord> stored, tail->Next(100ms));
    if (!stored) continue;
    const auto record = Parse<v1::LogRecord>(stored->record);
    if (!glimpse.oldest) glimpse.oldest = Timestamp(Duration(record.written()));
    if (stretch.unit == Stretch::Unit::kItems) return glimpse;
    items += record.batch().count();
    bytes += stored->record.size();
  }
  if (tail->position() > stretch.done) {
    glimpse.items_per_unit =
        static_cast<double>(items) / static_cast<double>(tail->position() - stretch.done);
  }
  glimpse.is_whole = tail->position() == end;
  return glimpse;
}

absl::StatusOr<Stretch> Probes::MeasureKafka(const KafkaMark& mark) {
  ASSIGN_OR_RETURN(const KafkaProperties properties, PropertiesOf(mark));
  Brokers& brokers = brokers_[properties];
  brokers.used = SteadyClock::now();
  if (!brokers.admin) {
    ASSIGN_OR_RETURN(brokers.admin, KafkaAdmin::Create(properties));
  }
  // Other splits and jobs must not all wait for brokers that are away.
  if (!brokers.outage.ok() && brokers.used < brokers.asked + 15s) return brokers.outage;
  const auto offsets = brokers.admin->Offsets({mark.topic, mark.partition}, kProbePatience.count());
  brokers.asked = SteadyClock::now();
  brokers.outage = brokers.asked - brokers.used > 1s ? offsets.status() : absl::OkStatus();
  RETURN_IF_ERROR(offsets.status());
  const int64_t done = std::max(mark.offset, offsets->first);
  const int64_t end = std::max(done, std::min(mark.end, offsets->second));
  return Stretch{static_cast<uint64_t>(done), static_cast<uint64_t>(end - done)};
}

}  // namespace headrace::internal
