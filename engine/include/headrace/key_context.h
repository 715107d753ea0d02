#pragma once

#include <utility>

#include "headrace/internal/batch.h"
#include "headrace/internal/keyed_state.h"
#include "headrace/time.h"

namespace headrace {

// What KeyedStream::Process hands its functions: one key's state, timer and output.
// Valid only during the call.
template <typename K, typename S, typename Out>
class KeyContext {
 public:
  using Table = internal::KeyedState<K, S>;

  KeyContext(Table& table, Table::Entry& entry, internal::BatchOf<Out>& out, Timestamp time)
      : table_(table), entry_(entry), out_(out), time_(time) {}

  const K& key() const { return entry_.first; }
  S& state() { return table_.Revive(entry_).state; }
  // The item's or the timer's time. For a late item, the watermark.
  Timestamp time() const { return time_; }

  void Emit(Out result) { out_.Add(std::move(result), time_); }
  void EmitAt(Out result, Timestamp time) { out_.Add(std::move(result), time); }

  // A key has one timer, and this replaces it. It fires when the watermark reaches `time`, or at
  // the end of the input.
  void SetTimer(Timestamp time) { table_.SetTimer(entry_, time); }
  void CancelTimer() { SetTimer(internal::kNever); }

  // Forgets the key's state and timer. Its next item finds the initial state.
  void Clear() { table_.Erase(entry_); }

 private:
  Table& table_;
  Table::Entry& entry_;
  internal::BatchOf<Out>& out_;
  Timestamp time_;
};

}  // namespace headrace
