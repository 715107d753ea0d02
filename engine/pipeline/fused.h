// What the two operators that call a pipeline's functions have in common.
//
// Fused functions run in one call, at the first of their nodes. The items that they fail on travel
// on as batches of their own, so that each node makes its own dead letters.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "operators/host.h"
#include "pipeline/nodes.h"
#include "python/ticket.h"

namespace headrace::internal {

// The column in which a worker gives each row's failures: the step, the item, the error, and what a
// replay starts from. That is the item at a place in the row, or else with -1 a value, if any.
inline constexpr const char* kFailureLists = "[(i64,str,str,i64,bytes)]";

// What tells a worker that a row is a dead letter, which enters at the first step.
inline constexpr std::string_view kReplayedRow = "r";
// Letters of ReplayedType whose data are values, with the step at which they enter put before each.
BatchPtr AtStep(size_t step, Batch& letters);

class Failures {
 public:
  explicit Failures(Host& host) : host_(host) {}

  // For a failure that has no item, as a timer's.
  void Add(size_t step, std::string_view item, std::string_view error,
           std::optional<Replayable> replayable = {});
  // For a row that a worker has died on.
  void AddCrash(const RowFailure& failure, const Layout& input, Batch& items, size_t row);
  // Those of one row of results. `rows` are its items. A keyed call puts a value's time before it.
  void AddFrom(const Column& lists, size_t list, Batch* items, std::span<const uint32_t> rows);
  void PassOn();

 private:
  Host& host_;
  Column later_;  // Those of the steps after the first.
};

inline std::string WriterOf(const planned::Step& step) {
  return step.kind() + " " + step.function();
}

// The type of a column of lists of structs.
std::string StructLists(const std::vector<std::string>& fields);
// The types of the columns that come back: all of the layout's, or only its extras.
std::vector<std::string> ReturnedTypes(const planned::Call& call);
// With the settings of the node and the pipeline, and with no columns yet.
PythonStage StageOfCall(const NodeBuild& build);

}  // namespace headrace::internal
