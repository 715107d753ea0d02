// The registry as a member holds it in memory.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "storage/store.h"

namespace headrace::internal {

// Thread-safe.
class RegistryCopy {
 public:
  void Set(const std::string& key, std::optional<std::string> value, uint64_t revision) {
    const std::lock_guard lock(mutex_);
    if (value) {
      entries_[key] = {key, *std::move(value), revision};
    } else {
      entries_.erase(key);
    }
  }

  std::optional<RegistryEntry> Get(const std::string& key) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    if (found == entries_.end()) return std::nullopt;
    return found->second;
  }

  std::vector<RegistryEntry> List(const std::string& prefix) {
    const std::lock_guard lock(mutex_);
    std::vector<RegistryEntry> found;
    for (auto entry = entries_.lower_bound(prefix);
         entry != entries_.end() && entry->first.starts_with(prefix); ++entry) {
      found.push_back(entry->second);
    }
    return found;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, RegistryEntry> entries_;
};

}  // namespace headrace::internal
