// Measures what lies beyond a split's bookmark, with no help from its job.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "format/bookmark.h"
#include "kafka/admin.h"
#include "storage/store.h"

namespace headrace::internal {

// The unread part of a split.
struct Stretch {
  enum class Unit : uint8_t { kItems, kBytes, kRecords };
  uint64_t done = 0;
  uint64_t waiting = 0;
  Unit unit = Unit::kItems;
  std::optional<uint64_t> bytes;
  uint64_t begun = 0;  // With records: the items of the first that are read.

  bool SpansAs(const Stretch& other) const {
    return done == other.done && waiting == other.waiting;
  }
};

// What the start of a stretch shows.
struct Glimpse {
  std::optional<Timestamp> oldest;  // Its first item is from then, or earlier.
  std::optional<double> items_per_unit;
  bool is_whole = false;  // It took in all of the stretch.
};

// For one thread at a time. No call waits for Kafka for more than a few seconds.
class Probes {
 public:
  explicit Probes(Store& store) : store_(store) {}

  absl::StatusOr<Stretch> Measure(const Bookmark& bookmark);
  // This reads items, which takes a connection of its own where they are in Kafka.
  absl::StatusOr<Glimpse> Look(const Bookmark& bookmark, const Stretch& stretch);
  bool IsCheapToLook(const Bookmark& bookmark) const;
  // Closes the connections that have not been used for a minute.
  void Tidy();

 private:
  struct Brokers {
    std::unique_ptr<KafkaAdmin> admin;
    std::chrono::steady_clock::time_point used;
    std::chrono::steady_clock::time_point asked;
    absl::Status outage;  // As of then.
  };

  absl::StatusOr<Stretch> MeasureLog(const LogMark& mark);
  absl::StatusOr<Stretch> MeasureKafka(const KafkaMark& mark);
  absl::StatusOr<Glimpse> LookAtLog(const LogMark& mark, const Stretch& stretch);

  Store& store_;
  std::map<KafkaProperties, Brokers> brokers_;
};

}  // namespace headrace::internal
