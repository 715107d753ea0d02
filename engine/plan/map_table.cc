#include "plan/map_table.h"

#include "plan/value_type.h"

namespace headrace::internal {

void MapTable::Apply(const EncodedBatch& pairs, uint64_t max_entries) {
  const ValueType type = ValueType::Parse(pairs.type);
  if (type.parts.size() != 2) throw DecodeError();
  std::string_view in = pairs.data;
  const auto next_text = [&](const ValueType& part) { return part.ToText(part.Take(in)); };
  for (size_t i = 0; i < pairs.count; ++i) {
    std::string key = next_text(type.parts[0]);
    std::string value = next_text(type.parts[1]);
    if (const auto known = index_.find(key); known != index_.end()) {
      known->second->second = std::move(value);
      entries_.splice(entries_.end(), entries_, known->second);
    } else {
      const auto entry = entries_.emplace(entries_.end(), std::move(key), std::move(value));
      index_.emplace(entry->first, entry);
    }
    for (; max_entries > 0 && entries_.size() > max_entries; entries_.pop_front()) {
      index_.erase(entries_.front().first);
    }
  }
}

std::optional<std::string> MapTable::Find(std::string_view key) const {
  const auto found = index_.find(key);
  if (found == index_.end()) return std::nullopt;
  return found->second->second;
}

EncodedBatch MapTable::LookUp(const EncodedBatch& keys, const std::string& value_type) const {
  const ValueType key_type = ValueType::Parse(keys.type);
  const ValueType wanted = ValueType::Parse(value_type);
  EncodedBatch values{.type = "?" + value_type, .count = keys.count};
  std::string_view in = keys.data;
  for (size_t i = 0; i < keys.count; ++i) {
    const std::optional<std::string> value = Find(key_type.ToText(key_type.Take(in)));
    Wire<bool>::Put(value.has_value(), values.data);
    if (value) wanted.FromText(*value, values.data);
  }
  return values;
}

}  // namespace headrace::internal
