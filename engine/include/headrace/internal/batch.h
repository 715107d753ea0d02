// The unit that travels between operators. Virtual calls, queues and locks are paid per batch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "headrace/internal/column.h"
#include "headrace/internal/encoded_batch.h"

namespace headrace::internal {

// Items that a C++ function made or asked for, of a type that is more than text or numbers.
class Objects {
 public:
  virtual ~Objects() = default;
  virtual size_t size() const = 0;
  virtual size_t MemoryBytes() const = 0;
  virtual std::unique_ptr<Objects> Clone() const = 0;
  // Moves those items out.
  virtual std::unique_ptr<Objects> Take(std::span<const uint32_t> rows) = 0;
  virtual void Encode(size_t begin, size_t end, std::string& out) const = 0;
};

class Batch;
struct Replayable;
using BatchPtr = std::unique_ptr<Batch>;

// Holds its items as a column, or else as objects.
class Batch {
 public:
  static BatchPtr Of(Column column, Times times = {});
  static BatchPtr Of(const ValueType& type, std::unique_ptr<Objects> objects, Times times = {});
  // Converts the items if they are of another type.
  static BatchPtr Decode(EncodedBatch encoded, const ValueType& type);
  ~Batch();

  const ValueType& type() const { return *type_; }
  size_t size() const { return size_; }
  size_t MemoryBytes() const;
  // As a column of them, or of structs of them.
  bool HoldsNumbers() const;

  // Makes a column of the objects, if need be.
  const Column& column();
  Objects* objects() const { return objects_.get(); }
  // Replaces the column with the same items as objects.
  void Hold(std::unique_ptr<Objects> objects);

  BatchPtr Clone() const;
  // These may move the items out.
  BatchPtr Extract(size_t begin, size_t end);
  BatchPtr Select(std::span<const uint32_t> rows);

  EncodedBatch Encoded() const;
  Replayable ForReplay(size_t row) const;
  // As a person reads it.
  std::string Describe(size_t row) const;
  // The text of each item, followed by a line feed.
  std::string Lines() const;

  Times times;

 private:
  Batch(const ValueType& type, size_t size);
  void Encode(size_t begin, size_t end, std::string& out) const;

  const ValueType* type_;
  size_t size_;
  Column column_;
  std::unique_ptr<Objects> objects_;
};

// In a catch block: the message of users' exception. Throws it again if it is no item's fault, as a
// lack of memory is not.
std::string CaughtError();

// What a dead letter keeps, so that its item can enter the stage again.
struct Replayable {
  // That of which `data` is a value. With none, the data is in a form of the operator's own, and
  // comes back to it in a batch of ReplayedType.
  std::string_view type;
  std::string data;
  Timestamp time = kNoTime;
};

// Each row is an item as a person reads it, and its data.
const ValueType& ReplayedType();
inline bool IsReplayed(const Batch& batch) { return &batch.type() == &ReplayedType(); }

// Where the items go that a stage fails on.
class Rejects {
 public:
  virtual ~Rejects() = default;
  // Makes a dead letter of the item, or fails the job if the stage has no sink for them.
  virtual void Reject(std::string_view item, std::string_view error) = 0;
  // These two make one that can be replayed.
  virtual void RejectForNow(std::string_view item, std::string_view error, Replayable replayable);
  virtual void RejectRow(const Batch& batch, size_t row, std::string_view error);
  // In a catch block.
  void RejectCaught(const Batch& batch, size_t row);
};

}  // namespace headrace::internal
