// The stages of a Python pipeline that need neither Python nor a key.

#include <utility>

#include "headrace/internal/enrich.h"
#include "pipeline/nodes.h"
#include "rows/any_order.h"
#include "rows/any_text.h"
#include "rows/field.h"
#include "rows/schema.h"

namespace headrace::internal {

namespace {

// Nulls come last either way, in each of several fields too.
std::weak_ordering CompareForSort(const Any& a, const Any& b, bool reverse) {
  if (!reverse || a.is_null() || b.is_null()) return CompareAny(a, b);
  if (a.tag != Any::Tag::kTuple || b.tag != a.tag) return CompareAny(b, a);
  std::string_view left = a.bytes;
  std::string_view right = b.bytes;
  while (!left.empty() && !right.empty()) {
    if (const auto order = CompareForSort(TakeAny(left), TakeAny(right), reverse);
        std::is_neq(order))
      return order;
  }
  return right.size() <=> left.size();
}

}  // namespace

Flow AddSelect(const NodeBuild& build) {
  const planned::Select& select = build.node.select();
  std::vector<FieldReader> fields;
  for (const planned::Field& field : select.fields()) fields.emplace_back(build.input, field);
  const auto output = select.has_output() ? std::optional(select.output()) : std::nullopt;
  const auto transform = [fields, layout = build.layout, ordered = select.for_order(),
                          as_text = select.for_look_up(),
                          output](Batch& batch, Rejects& rejects) mutable {
    RowBuilder out(*layout, batch.size());
    std::string text;
    for (Row row{ColumnsIn(batch.column())}; row.index < batch.size(); ++row.index) {
      if (output && ReadAny(ReadAny(row.columns[0][row.index]).bytes).integer != output) continue;
      try {
        for (FieldReader& field : std::span(fields).first(fields.size() - 1))
          out.Add(field.At(row));
        const Any last = fields.back().At(row);
        if (ordered) RequireOrdered(last);
        if (as_text) AppendText(last, text.erase());
        out.Add(as_text ? Any::Text(text) : last);
        out.EndRow(batch.times[row.index]);
      } catch (...) {
        out.DropRow();
        rejects.RejectCaught(batch, row.index);
      }
    }
    return out.Finish();
  };
  return build.inputs.at(0).Transform("select", build.layout->type(), transform);
}

Flow AddRank(const NodeBuild& build) {
  const auto transform = [input = build.input, layout = build.layout, ranked = build.node.rank()](
                             Batch& batch, Rejects& /*rejects*/) {
    const std::span<const Column> columns = ColumnsIn(batch.column());
    RowBuilder out(*layout, batch.size());
    for (size_t row = 0; row < batch.size(); ++row) {
      int64_t rank = 0;
      for (std::string_view items = ReadAny(columns[ranked][row]).bytes; !items.empty();) {
        for (size_t i = 0; i < columns.size(); ++i) {
          if (i == ranked) out.Add(Any::Integer(++rank));
          out.Add(i == ranked ? TakeAny(items) : CellAt(columns[i], input->kinds()[i], row));
        }
        out.EndRow(batch.times[row]);
      }
    }
    return out.Finish();
  };
  return build.inputs.at(0).Transform("rank", build.layout->type(), transform);
}

Flow AddStamp(const NodeBuild& build) {
  const planned::Stamp& stamp = build.node.stamp();
  if (!stamp.has_field()) return build.inputs.at(0).WithIngestionTimestamps();
  const auto reading = std::make_shared<const planned::Type>(stamp.reading());
  const auto times_of = [field = FieldReader(build.input, stamp.field()), reading,
                         schema = FieldSchema(*reading, {})](Batch& batch, Rejects& rejects,
                                                             std::vector<Timestamp>& times,
                                                             std::vector<uint32_t>& rows) mutable {
    for (Row row{ColumnsIn(batch.column())}; row.index < batch.size(); ++row.index) {
      try {
        Any time = field.At(row);
        if (time.is_null()) throw std::invalid_argument("the item's time is null");
        if (time.tag != Any::Tag::kTime) time = schema.Fit(time);
        times[rows.size()] =
            Timestamp(std::chrono::floor<Duration>(std::chrono::microseconds(time.integer)));
        rows.push_back(static_cast<uint32_t>(row.index));
      } catch (...) {
        rejects.RejectCaught(batch, row.index);
      }
    }
  };
  EventTime policy{.allowed_lag = Duration(stamp.allowed_lag()),
                   .advance_when_idle = stamp.advance_when_idle()};
  if (stamp.has_idle_timeout()) policy.idle_timeout = Duration(stamp.idle_timeout());
  if (stamp.has_max_ahead()) policy.max_ahead = Duration(stamp.max_ahead());
  const Flow stamped = build.inputs.at(0).WithTimestamps(times_of, policy);
  build.plan.nodes.back().leaves_lateness_to_each = true;
  build.plan.nodes.back().follows_input_watermark =
      build.plan.nodes.at(build.node.inputs(0).node()).stamped && !policy.advance_when_idle;
  return stamped;
}

Flow AddSort(const NodeBuild& build) {
  using Entry = std::pair<Bytes, Bytes>;  // An item, and what it goes by.
  const auto before = [reverse = build.node.sort().reverse()](const Entry& a, const Entry& b) {
    return std::is_lt(CompareForSort(ReadAny(a.second.data), ReadAny(b.second.data), reverse));
  };
  return build.inputs.at(0).Sort(
      [before] { return std::make_unique<SorterOf<Entry, decltype(before)>>(before); });
}

Flow AddLookUp(const NodeBuild& build) {
  const auto find = [layout = build.layout](Batch& batch, const LookUp& look_up) {
    const std::span<const Column> given = ColumnsIn(batch.column());
    EncodedBatch keys{.type = "str", .count = batch.size()};
    for (size_t row = 0; row < batch.size(); ++row)
      PutString(ReadAny(given.back()[row]).bytes, keys.data);
    std::vector<Column> columns(given.begin(), given.end());
    columns.emplace_back(TypeOf<Bytes>(), batch.size());
    for (const auto& value : DecodeAll<std::optional<std::string>>(look_up(std::move(keys), "str")))
      AddCell(columns.back(), planned::Type::ANY, value ? Any::Text(*value) : Any());
    return Batch::Of(layout->Join(std::move(columns)), batch.times);
  };
  return LookingUp(build.inputs.at(0), build.node.look_up(), build.layout->type(), find);
}

}  // namespace headrace::internal
