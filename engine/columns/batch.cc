#include "headrace/internal/batch.h"

#include <algorithm>
#include <new>
#include <numeric>
#include <utility>

#include "format/value_type.h"
#include "headrace/internal/items.h"

namespace headrace::internal {

Batch::Batch(const ValueType& type, size_t size) : type_(&type), size_(size) {}
Batch::~Batch() = default;

BatchPtr Batch::Of(Column column, Times times) {
  BatchPtr batch(new Batch(*column.type, column.rows));
  batch->column_ = std::move(column);
  batch->times = std::move(times);
  return batch;
}

BatchPtr Batch::Of(const ValueType& type, std::unique_ptr<Objects> objects, Times times) {
  BatchPtr batch(new Batch(type, objects->size()));
  batch->objects_ = std::move(objects);
  batch->times = std::move(times);
  return batch;
}

BatchPtr Batch::Decode(EncodedBatch encoded, const ValueType& type) {
  Convert(encoded, type.name);
  Column column(type, std::min(encoded.count, encoded.data.size()));
  std::string_view in = encoded.data;
  column.Decode(in, encoded.count);
  return Of(std::move(column), std::move(encoded.times));
}

size_t Batch::MemoryBytes() const {
  if (objects_) return objects_->MemoryBytes();
  return column_.Bytes(0, size_) + (HoldsNumbers() ? 0 : size_ * sizeof(uint64_t));
}

bool Batch::HoldsNumbers() const { return !objects_ && type_->RowWidth() > 0; }

const Column& Batch::column() {
  if (objects_) {
    column_ = std::move(Decode({type_->name, size_, Encoded().data}, *type_)->column_);
    objects_.reset();
  }
  return column_;
}

void Batch::Hold(std::unique_ptr<Objects> objects) {
  objects_ = std::move(objects);
  column_ = {};
}

BatchPtr Batch::Clone() const {
  return objects_ ? Of(*type_, objects_->Clone(), times) : Of(column_, times);
}

BatchPtr Batch::Extract(size_t begin, size_t end) {
  if (!objects_) return Of(column_.Slice(begin, end), times.Slice(begin, end));
  std::vector<uint32_t> rows(end - begin);
  std::iota(rows.begin(), rows.end(), begin);
  return Of(*type_, objects_->Take(rows), times.Slice(begin, end));
}

BatchPtr Batch::Select(std::span<const uint32_t> rows) {
  Times chosen;
  if (times.each()) {
    chosen.values.resize(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) chosen.values[i] = times.values[rows[i]];
  } else {
    chosen = times;
  }
  return objects_ ? Of(*type_, objects_->Take(rows), std::move(chosen))
                  : Of(column_.Select(rows), std::move(chosen));
}

void Batch::Encode(size_t begin, size_t end, std::string& out) const {
  objects_ ? objects_->Encode(begin, end, out) : column_.Encode(begin, end, out);
}

EncodedBatch Batch::Encoded() const {
  EncodedBatch batch{.type = type_->name, .count = size_, .times = times};
  if (!objects_) batch.data.reserve(column_.Bytes(0, size_) + size_);
  Encode(0, size_, batch.data);
  return batch;
}

Replayable Batch::ForReplay(size_t row) const {
  Replayable replayable{.type = type_->name, .time = times[row]};
  Encode(row, row + 1, replayable.data);
  return replayable;
}

std::string Batch::Describe(size_t row) const {
  std::string encoded;
  Encode(row, row + 1, encoded);
  return ToText(type_->name, encoded);
}

std::string Batch::Lines() const {
  if (!objects_ &&
      (type_->kind == ValueType::Kind::kText || type_->kind == ValueType::Kind::kBytes)) {
    std::string lines(column_.Bytes(0, size_) + size_, '\n');
    for (size_t row = 0, at = 0; row < size_; ++row)
      at += column_[row].copy(&lines[at], std::string::npos) + 1;
    return lines;
  }
  const ValueType labelled = ValueType::Parse(type_->name);
  std::string lines;
  std::string encoded;
  for (size_t row = 0; row < size_; ++row) {
    encoded.clear();
    Encode(row, row + 1, encoded);
    lines.append(labelled.ToText(encoded)).push_back('\n');
  }
  return lines;
}

BatchBuilder::BatchBuilder(const ValueType& type, size_t expected, bool flat) : type_(type) {
  if (flat) column_ = Column(type, expected);
}

BatchBuilder::~BatchBuilder() = default;

BatchPtr BatchBuilder::Finish(std::unique_ptr<Objects> objects) {
  const size_t rows = std::exchange(size_, 0);
  bytes_ = 0;
  if (objects) return Batch::Of(type_, std::move(objects), std::exchange(times_, {}));
  column_.rows = rows;
  for (Column& field : column_.parts) field.rows = rows;
  return Batch::Of(std::exchange(column_, Column(type_)), std::exchange(times_, {}));
}

std::string CaughtError() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  }
}

const ValueType& ReplayedType() {
  static const ValueType& type = TypeNamed("replayed", "(str,bytes)");
  return type;
}

void Rejects::RejectForNow(std::string_view item, std::string_view error,
                           Replayable /*replayable*/) {
  Reject(item, error);
}

void Rejects::RejectRow(const Batch& batch, size_t row, std::string_view error) {
  RejectForNow(batch.Describe(row), error, batch.ForReplay(row));
}

void Rejects::RejectCaught(const Batch& batch, size_t row) { RejectRow(batch, row, CaughtError()); }

}  // namespace headrace::internal
