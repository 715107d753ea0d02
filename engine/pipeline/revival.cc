#include "pipeline/revival.h"

#include <stdexcept>
#include <utility>

#include "columns/combiner.h"
#include "pipeline/fused.h"
#include "rows/schema.h"

namespace headrace::internal {
namespace {

// Of a node's letters. Their rows are those that entered its call, or else itself.
struct LetterOrigin {
  std::string layout;
  std::string feeder;  // The name of the node that the rows came from.
  uint64_t steps_before = 0;
  std::string sink;  // Its kind, if it is one. Otherwise letters that are no rows are values.
};

[[noreturn]] void RefuseChange() {
  throw std::invalid_argument("the functions before the stage are not those that they were");
}

// As rows of that layout. `item(row)` gives each one's item.
template <typename Item>
std::vector<Column> Refilled(const Layout& layout, size_t rows, Item item) {
  planned::Layout message = layout.message();
  message.set_extras(0);
  const Layout bare(message);
  RowFiller filler(bare, {});
  Column filled(bare.type(), rows);
  for (size_t row = 0; row < rows; ++row) {
    try {
      filler.AddItem(filled, item(row));
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(
          std::string("the item does not fit the stage's input any more: ") + error.what());
    }
  }
  const std::span<const Column> columns = ColumnsIn(filled);
  return {columns.begin(), columns.end()};
}

Layout LayoutIn(const LetterOrigin& origin) {
  planned::Layout message;
  if (!message.ParseFromString(origin.layout)) throw DecodeError();
  return Layout(message);
}

// Their items, as letters of ReplayedType.
BatchPtr ValuesOf(const LetterOrigin& origin, Batch& rows) {
  const Layout layout = LayoutIn(origin);
  Column letters(ReplayedType(), rows.size());
  std::string scratch;
  for (; letters.rows < rows.size(); ++letters.rows) {
    letters.parts[0].AddString(layout.Describe(rows.column(), letters.rows));
    AddCell(letters.parts[1], planned::Type::ANY,
            layout.ItemAt(ColumnsIn(rows.column()), letters.rows, scratch));
  }
  return Batch::Of(std::move(letters), rows.times);
}

class Revival {
 public:
  Revival(const planned::Plan& plan, size_t node, std::string sink)
      : steps_before_(node - HeadOf(plan, node)),
        head_(plan.nodes(static_cast<int>(node - steps_before_))),
        input_(InputOf(plan, node - steps_before_)),
        origin_{input_.message().SerializeAsString(),
                plan.nodes(static_cast<int>(head_.inputs(0).node())).name(), steps_before_,
                std::move(sink)} {
    if (head_.call().steps_size() > 0 && head_.call().steps(0).kind() == "map-with-value")
      look_up_input_.emplace(InputOf(plan, head_.inputs(0).node()));
  }

  std::string origin() const { return Encode(origin_); }

  Revived operator()(const std::string& encoded_origin, BatchPtr letters) const {
    const auto origin = Decode<LetterOrigin>(encoded_origin);
    if (IsReplayed(*letters) && origin.sink != origin_.sink)
      throw std::invalid_argument("the stage now writes to another kind of end");
    if (IsReplayed(*letters) && head_.has_write()) return {.batch = std::move(letters)};
    if (IsReplayed(*letters)) return OfValues(*letters);
    if (origin.steps_before == 0 && steps_before_ > 0) return OfValues(*ValuesOf(origin, *letters));
    return OfRows(origin, *letters);
  }

 private:
  Revived OfValues(Batch& letters) const {
    if (!head_.has_call()) RefuseChange();
    const Column& values = letters.column().parts[1];
    if (steps_before_ > 0 && !head_.call().passes())
      return {steps_before_, AtStep(steps_before_, letters)};
    if (input_.message().extras() > 0) RefuseChange();
    const auto item = [&](size_t row) { return ReadAny(values[row]); };
    return {steps_before_,
            Batch::Of(input_.Join(Refilled(input_, values.rows, item)), letters.times)};
  }

  Revived OfRows(const LetterOrigin& origin, Batch& letters) const {
    if (origin.steps_before != steps_before_ ||
        (steps_before_ > 0 && origin.feeder != origin_.feeder))
      RefuseChange();
    const std::span<const Column> given = ColumnsIn(letters.column());
    std::vector<Column> columns(given.begin(), given.end());
    if (origin.layout != origin_.layout) {
      const Layout before = LayoutIn(origin);
      const planned::Layout& message = before.message();
      if (message.extras() != input_.message().extras()) RefuseChange();
      std::string scratch;
      columns = Refilled(input_, letters.size(),
                         [&](size_t row) { return before.ItemAt(given, row, scratch); });
      columns.insert(columns.end(), given.end() - message.extras(), given.end());
    }
    if (!look_up_input_)
      return {steps_before_, Batch::Of(input_.Join(std::move(columns)), letters.times)};
    // The cure may be a new entry, so the key is looked up again.
    columns.pop_back();
    return {steps_before_ + 1, Batch::Of(look_up_input_->Join(std::move(columns)), letters.times)};
  }

  size_t steps_before_;
  planned::Node head_;
  Layout input_;
  LetterOrigin origin_;
  std::optional<Layout> look_up_input_;
};

}  // namespace

size_t HeadOf(const planned::Plan& plan, size_t node) {
  while (plan.nodes(static_cast<int>(node)).has_fused()) --node;
  return node;
}

planned::Layout InputOf(const planned::Plan& plan, size_t node) {
  const planned::Input& input = plan.nodes(static_cast<int>(node)).inputs(0);
  if (input.port() == planned::Input::DEAD_LETTERS) return LayoutOf(planned::Type::TEXT)->message();
  return input.port() == planned::Input::LATE ? InputOf(plan, input.node())
                                              : plan.nodes(static_cast<int>(input.node())).layout();
}

void SetRevival(const NodeBuild& build) {
  Node& node = build.plan.nodes.back();
  if (node.inputs.empty()) return;
  Revival revival(build.message, build.plan.nodes.size() - 1, node.is_sink ? node.kind : "");
  node.letter_origin = revival.origin();
  // A total is no row, and goes back as it is.
  node.revive = [revival = std::move(revival), totals = node.inputs[0].combining](
                    const std::string& origin, BatchPtr letters) -> Revived {
    if (!Totals::IsTheirType(letters->type().name)) return revival(origin, std::move(letters));
    if (!totals || totals->type != &letters->type()) RefuseChange();
    return {.batch = std::move(letters)};
  };
}

}  // namespace headrace::internal
