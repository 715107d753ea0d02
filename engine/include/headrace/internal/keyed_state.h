// A table of per-key state that knows what changed since it was last saved, with one event-time
// timer per key.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/hash/hash.h"
#include "headrace/internal/operator.h"

namespace headrace::internal {

// The key of a global stage.
using NoKey = std::tuple<>;

inline constexpr Timestamp kNever = Timestamp::max();

// The same in every process and release: it decides a key's slot.
uint64_t StableHash(std::string_view encoded_key);

template <typename K>
struct KeyHash {
  size_t operator()(const K& key) const {
    if constexpr (std::is_default_constructible_v<absl::Hash<K>>) {
      return absl::Hash<K>()(key);
    } else {
      return StableHash(Encode(key));
    }
  }
};

template <typename K, typename S>
class KeyedState {
 public:
  struct Cell {
    S state;
    Timestamp timer = kNever;
    Timestamp queued = kNever;  // When `timers_` next looks at this key; never after `timer`.
    bool dirty = false;
    bool stored = false;
    bool erased = false;  // Stays in the table until the next Save, which points to it.
  };
  using Entry = std::pair<const K, Cell>;

  explicit KeyedState(S initial) : initial_(std::move(initial)) {}

  // The key's entry, created if need be, for the caller to change.
  Entry& Touch(const K& key) {
    auto found = cells_.find(key);
    if (found == cells_.end()) {
      if (!std::equal_to<K>()(key, key)) throw std::invalid_argument("a key cannot be NaN");
      found = cells_.emplace(key, Cell{.state = initial_}).first;
    }
    found->second.erased = false;
    MarkDirty(*found);
    return *found;
  }

  const S& Peek(const K& key) const {
    const auto found = cells_.find(key);
    return found == cells_.end() ? initial_ : found->second.state;
  }

  // Using a key again in the call that erased it keeps it.
  Cell& Revive(Entry& entry) {
    entry.second.erased = false;
    return entry.second;
  }

  void Erase(Entry& entry) {
    entry.second.state = S(initial_);
    entry.second.timer = kNever;
    entry.second.erased = true;
  }

  // Moving a timer later, as sessions do with every item, costs nothing here.
  void SetTimer(Entry& entry, Timestamp time) {
    if (time != kNever) Revive(entry);
    entry.second.timer = time;
    Queue(entry);
  }

  // Clears the earliest timer at or before `now`, and returns its entry and its time.
  std::optional<std::pair<Entry*, Timestamp>> PopTimer(Timestamp now) {
    while (!timers_.empty() && timers_.begin()->first <= now) {
      auto& [time, keys] = *timers_.begin();
      const Timestamp due = time;
      const auto found = cells_.find(keys.back());
      keys.pop_back();
      if (keys.empty()) timers_.erase(timers_.begin());
      if (found == cells_.end() || found->second.queued != due) continue;
      found->second.queued = kNever;
      if (found->second.timer != due) {
        Queue(*found);
        continue;
      }
      found->second.timer = kNever;
      MarkDirty(*found);
      return std::pair(&*found, due);
    }
    return std::nullopt;
  }

  template <typename Function>
  void ForEach(Function function) {
    for (Entry& entry : cells_) {
      if (!entry.second.erased) function(entry);
    }
  }

  bool changed() const { return !dirty_.empty(); }

  void Save(StateWriter& writer) {
    std::string key;
    std::string value;
    for (Entry* entry : std::exchange(dirty_, {})) {
      Cell& cell = entry->second;
      key.clear();
      Wire<K>::Put(entry->first, key);
      if (cell.erased) {
        if (cell.stored) writer.Delete(key);
        cells_.erase(cells_.find(entry->first));
        continue;
      }
      value.clear();
      Wire<Timestamp>::Put(cell.timer, value);
      Wire<S>::Put(cell.state, value);
      writer.Put(key, value);
      cell.dirty = false;
      cell.stored = true;
    }
    if (cells_.capacity() > 8 * cells_.size() + 1024) cells_.rehash(0);
  }

  void Restore(std::string_view key, std::string_view value) {
    const Timestamp timer = Wire<Timestamp>::Take(value);
    Cell cell{.state = Decode<S>(value), .timer = timer, .stored = true};
    Queue(*cells_.emplace(Decode<K>(key), std::move(cell)).first);
  }

 private:
  void MarkDirty(Entry& entry) {
    if (!std::exchange(entry.second.dirty, true)) dirty_.push_back(&entry);
  }

  void Queue(Entry& entry) {
    Cell& cell = entry.second;
    if (cell.timer >= cell.queued) return;
    cell.queued = cell.timer;
    timers_[cell.timer].push_back(entry.first);
  }

  const S initial_;
  absl::node_hash_map<K, Cell, KeyHash<K>> cells_;
  std::vector<Entry*> dirty_;
  absl::btree_map<Timestamp, std::vector<K>> timers_;
};

}  // namespace headrace::internal
