// The untyped graph that the DSL builds and the runtime runs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "headrace/internal/python_stage.h"

namespace headrace::internal {

class WorkerPool;

// What a combiner on an edge needs.
struct Combining {
  Fold fold;
  std::optional<Grid> windows;
  const ValueType* type = nullptr;  // Of its totals.
};

// The windows of a stage with timers, to which every millisecond matters but no item is late.
inline constexpr Grid kEveryTimer = FixedWindows{Duration(1), Duration(1), Timestamp(Duration(1))};
inline bool IsOfTimers(const Grid& windows) {
  return windows.size == kEveryTimer.size && windows.origin == kEveryTimer.origin;
}

// No item's time is earlier, which leaves room for window arithmetic that cannot overflow.
inline constexpr Timestamp kEarliest{Duration::min() / 4};

// An item that is late for every window may still be on its way to a stage with timers, which wants
// its time. That is then moved below all others, and not replaced with kNoTime.
inline constexpr Duration kLateMark = Duration::min() / 2;
inline bool IsMarkedLate(Timestamp time) { return time < kEarliest; }
inline Timestamp Unmarked(Timestamp time) {
  return time != kNoTime && IsMarkedLate(time) ? time - kLateMark : time;
}

struct Edge {
  NodeId from = 0;
  Port port = Port::kMain;
  Routing routing = Routing::kForward;
  const ValueType* type = nullptr;
  KeysOf keys;  // For kByKey.
  std::optional<Combining> combining;
};

// The most rows in a call that takes lists, unless its min_batch is more.
inline constexpr size_t kMaxListRows = 8192;

// One call of a worker takes these columns and returns those.
struct PythonStage {
  bool takes_lists() const;
  // A row is a key with its state and items, so the stage works on one batch at a time.
  bool is_keyed() const {
    return style == PythonStyle::kKeyed || style == PythonStyle::kKeyedPipeline;
  }
  bool is_of_pipeline() const { return style >= PythonStyle::kPipeline; }
  // Its rows are requests to a source or a sink, and no items.
  bool is_connector() const { return style == PythonStyle::kConnector; }
  PythonFunction function;
  PythonStyle style = PythonStyle::kMap;
  const ValueType* input = nullptr;  // Both are tuples, with a field for each column.
  const ValueType* output = nullptr;
  bool reduces = false;  // It returns one row for the whole call, and not one for each.
  size_t workers = 0;    // Zero means one for each usable CPU.
  bool takes_values =
      false;  // Its bytes are encoded values, and the handler gets those as objects.
};

// What a snapshot says of a stage's state.
struct SavedState {
  std::string type;
  std::string shape;
  std::function<WorkerPool&()> pool;  // That of the stage which takes it over.
};

// A key's value or one of its parts, as they are stored.
struct StateEntry {
  bool is_part = false;
  std::string rest;  // Of its key, after the scope.
  std::string value;
};
// Changes their values, or throws.
using StateConversion = std::function<void(std::span<StateEntry>)>;
// It returns nothing if the state cannot be converted.
using EvolveState = std::function<StateConversion(const Node&, const SavedState&)>;

// Dead letters as the input of a stage. That is their own, or one before it in the same task.
struct Revived {
  size_t stages_back = 0;
  BatchPtr batch;
};
// `origin` is the `letter_origin` of the stage that made them, perhaps in another version of the
// job. Throws if they do not fit.
using ReviveLetters = std::function<Revived(const std::string& origin, BatchPtr letters)>;

struct Node {
  // In errors and dead letters.
  const std::string& shown_name() const { return part_of.empty() ? name : part_of; }
  // What the node does. Also its name, numbered if need be, unless it was given one.
  std::string kind;
  std::string name;
  std::vector<Edge> inputs;
  OperatorFactory make;
  // What saved state must match to be restored here. Empty if there is none, or if a new version
  // of the job may drop it.
  std::string state_type;
  // More of the same, which only `evolve` can judge.
  std::string state_shape;
  // For a snapshot in which one of the two is another.
  EvolveState evolve;
  std::vector<StateMigration> migrations;
  bool has_table = false;  // Its operator attaches one to its StateStore.

  // The built-in logic that writes the state, where the type does not tell. Empty for users' own.
  std::string writer;
  // What a source reads or a sink writes. It is how their state finds them in a new version.
  std::string target;
  bool named = false;            // By the user.
  bool name_is_default = false;  // It has a name before the plan is sealed, but not the user's.
  std::string part_of;           // The stage that the user knows it as, if that is another.
  // An item of its input as a person reads it, where the type does not say how.
  std::function<std::string(const Column&, size_t row)> describe;
  // Without these, a dead letter enters the stage itself, if its type is still that of the input.
  std::string letter_origin;
  ReviveLetters revive;
  // Its own state is an event time: that of one split, or the stage's watermark.
  enum class SavedTime : uint8_t { kNone, kOfSplit, kWatermark } saved_time = SavedTime::kNone;
  std::optional<Duration> max_ahead;  // The furthest that its watermark can be ahead of the clock.
  std::optional<Grid> windows;        // How it divides time, if time matters to it.
  std::vector<Grid> windows_ahead;    // How the stages downstream divide time.
  // Of a stage that takes timestamps: an item that is late for some of those is not so for all.
  bool leaves_lateness_to_each = false;
  // Its items had times before, and come in no order, so that only their watermark can be trusted.
  bool follows_input_watermark = false;
  // If one call of the DSL added several nodes: the one with the state, which SetName names, and
  // the others that run users' code, whose dead letters count as this one's.
  std::optional<NodeId> named_part;
  std::vector<NodeId> parts;
  bool is_sink = false;
  const ValueType* published = nullptr;  // A sink's items as topics and maps receive them.
  bool stamped = false;                  // Its output has timestamps.
  bool restamps = false;                 // They are not those of its input.
  bool bounded = false;
  std::optional<PythonStage> python;
  std::string topic;  // The one that a sink publishes to.
  // For a stage with no Python: variables that the member supplies, as in PythonFunction.
  std::vector<std::string> secrets;
  std::string env_file;

  // Sources only.
  std::vector<std::string> splits;
  std::function<std::vector<std::string>()> find_splits;
  // In place of both, for a source in Python. It gives none if the workers take longer than that.
  std::function<std::vector<std::string>(WorkerPool&, Duration patience)> ask_splits;
  std::vector<NodeId> after;  // Reading starts once all items of these sources are processed.
};

// Whether its input has items of that type, or a combiner's totals.
inline bool TakesType(const Node& node, const ValueType& type) {
  return std::ranges::any_of(node.inputs, [&](const Edge& edge) {
    return edge.type == &type || (edge.combining && edge.combining->type == &type);
  });
}

// The state type of a source. Those that differ only in brackets, as "topic(a)" and "topic(b)" do,
// can take over each other's positions.
std::string PositionType(std::string source_name);

// Nodes are in an order in which every input precedes its consumer.
struct Plan {
  // Adds a node that is stamped and bounded if all its inputs are.
  NodeId Add(Node node);
  // The sources that feed a node.
  std::vector<NodeId> SourcesOf(NodeId node) const;
  // Holds back the sources of `later` until those of `first` are done.
  void Order(NodeId first, NodeId later);
  // Records a misuse that types cannot catch, unless `condition` holds.
  void Require(bool condition, const std::string& problem);
  bool HasOutput(NodeId node, Port port) const;
  // Names the stages that have no name, and records what is wrong with the whole.
  void Seal();

  std::string name;
  std::vector<Node> nodes;
  std::vector<std::string> problems;
  bool watches_idleness = false;
  // What the Python stages need of a source's batches.
  size_t least_batch = 1;
  size_t most_batch = SIZE_MAX;
  std::function<void()> on_completion;
};

}  // namespace headrace::internal
