#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "platform/status.h"

namespace headrace::internal {

// librdkafka's. They may hold secrets, so nothing prints their values.
using KafkaProperties = std::map<std::string, std::string>;

// KEY=VALUE lines. Those that start with # are comments.
absl::StatusOr<KafkaProperties> ReadKafkaProperties(const std::filesystem::path& file);

// `first`, and what `second` adds to it.
inline KafkaProperties Merged(KafkaProperties first, const KafkaProperties& second) {
  first.insert(second.begin(), second.end());
  return first;
}

}  // namespace headrace::internal
