// Keys with new values, or none for a deletion, packed in one string. Commits, scans and
// snapshots all carry state in this form.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "headrace/internal/wire.h"

namespace headrace::internal {

// The kind of a piece of state. It is stored between the stage's name and the rest of the key.
enum class Scope : char {
  kKey = 'k',       // The rest is an encoded key, which decides the slot.
  kPart = 'q',      // More of a key's state. The rest is that key, as a string, and a number.
  kInstance = 'i',  // The rest is a split's name or a slot's number.
  kEntry = 'e',     // One of many of an instance. The rest starts with that name, as a string.
  kPending = 'p',   // The same for what a sink has not published, which outlives its instance.
  kTransit = 't',   // Only in a snapshot: items that were on their way to the stage.
  // The rest of these three starts with an instance's name, as a string. See TimerIndex.
  kRunHead = 'd',
  kTimers = 'r',
  kReminders = 'u',
  // These four have no stage.
  kManifest = 'm',  // What wrote each stage's state.
  kShuffle = 's',   // How far a slot has read its shuffle log. The value starts with the position.
  kEnded = 'w',     // The rest is a StageEnd, and there is no value.
  kLetters = 'x',   // A LetterRun, under its id.
};

using MaybeValue = std::optional<std::string_view>;

// The key is `prefix` followed by `key`.
inline void PutChange(std::string_view prefix, std::string_view key, MaybeValue value,
                      std::string& out) {
  PutVarint(prefix.size() + key.size(), out);
  out.append(prefix).append(key);
  Wire<bool>::Put(value.has_value(), out);
  if (value) PutString(*value, out);
}

// Calls `function(key, MaybeValue)`. Throws DecodeError if the changes are malformed.
template <typename Function>
void ForEachChange(std::string_view changes, Function function) {
  while (!changes.empty()) {
    const std::string_view key = TakeString(changes);
    function(key, Wire<bool>::Take(changes) ? MaybeValue(TakeString(changes)) : std::nullopt);
  }
}

// A key is its stage's name, a scope, and then the rest.

inline std::string StatePrefix(std::string_view stage, Scope scope) {
  std::string prefix;
  PutString(stage, prefix);
  return prefix + static_cast<char>(scope);
}

inline Scope ScopeOf(std::string_view key) {
  TakeString(key);
  return static_cast<Scope>(TakeBytes(key, 1)[0]);
}

}  // namespace headrace::internal
