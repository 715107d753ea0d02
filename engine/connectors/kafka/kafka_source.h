#pragma once

#include <functional>
#include <span>

#include "headrace/internal/readers.h"
#include "headrace/kafka.h"
#include "kafka/partition_reader.h"

namespace headrace::internal {

// Makes the items of some records, which it may move from, and gives the encodings of those that it
// cannot to RejectInput. Each split has a copy.
using ConvertRecords =
    std::function<BatchPtr(std::span<PartitionReader::Record>, const Partition&, Split&)>;

BatchSource KafkaSource(const KafkaTopic& topic, const KafkaReading& reading,
                        ConvertRecords convert);

}  // namespace headrace::internal
