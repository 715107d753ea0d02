#include "columns/partition.h"

#include <stdexcept>

#include "columns/combiner.h"
#include "format/value_type.h"

namespace headrace::internal {

const ValueType& Keys::TypeFor(const ValueType& key) {
  return key.width > 0 ? key : TypeOf<Bytes>();
}

void Keys::Add(std::string_view key) {
  encoded.width > 0 ? encoded.Decode(key, 1) : encoded.AddString(key);
}

void Keys::AddCaught() {
  failures.push_back({encoded.rows, CaughtError()});
  encoded.AddBlank();
}

BatchPtr DecodeFor(const Edge& edge, EncodedBatch encoded) {
  if (!Totals::IsTheirType(encoded.type)) return Batch::Decode(std::move(encoded), *edge.type);
  if (!edge.combining || edge.combining->type->name != encoded.type) {
    throw std::runtime_error(
        "totals were on their way to a stage that now has another aggregate: drain the old job, or "
        "drop that stage's state");
  }
  return Batch::Decode(std::move(encoded), *edge.combining->type);
}

Column KeysOn(const Edge& edge, Batch& batch) {
  return &batch.type() == edge.type ? edge.keys(batch).encoded : Totals(batch).keys;
}

std::vector<BatchPtr> Partition(const Edge& edge, Batch& batch, size_t instances) {
  const Column keys = KeysOn(edge, batch);
  std::vector<std::vector<uint32_t>> rows(instances);
  for (std::vector<uint32_t>& part : rows) part.reserve(batch.size() / instances * 5 / 4);
  for (uint32_t row = 0; row < batch.size(); ++row)
    rows[StableHash(keys[row]) % instances].push_back(row);
  std::vector<BatchPtr> parts;
  parts.reserve(instances);
  for (const std::vector<uint32_t>& part : rows)
    parts.push_back(part.empty() ? nullptr : batch.Select(part));
  return parts;
}

}  // namespace headrace::internal
