// The untyped graph that the DSL builds and the runtime runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "headrace/internal/operator.h"
#include "headrace/internal/python_stage.h"

namespace headrace::internal {

using NodeId = size_t;

enum class Routing : uint8_t {
  kForward,     // To the instance with the same number.
  kGlobal,      // To the only instance.
  kByKey,       // To the slot of each item's key.
  kRebalance,   // Evenly to all slots.
  kDistribute,  // kRebalance in a cluster, and kForward on one machine.
};

struct Edge {
  NodeId from = 0;
  Port port = Port::kMain;
  Routing routing = Routing::kForward;
  BatchPtr (*decode)(EncodedBatch) = nullptr;
  std::function<std::vector<BatchPtr>(Batch&, size_t instances)> partition;  // For kByKey.
};

struct Node {
  // What the node does. Also its name, numbered if need be, unless it was given one.
  std::string kind;
  std::string name;
  std::vector<Edge> inputs;
  OperatorFactory make;
  // What saved state must match to be restored here. Empty if there is none, or if a new version
  // of the job may drop it.
  std::string state_type;

  // If one call of the DSL added several nodes, the one with the state, which SetName names.
  std::optional<NodeId> named_part;
  bool stamped = false;  // Its output has timestamps.
  bool bounded = false;
  std::optional<PythonStage> python;
  std::string topic;  // The one that a sink publishes to.

  // Sources only.
  std::vector<std::string> splits;
  std::vector<NodeId> after;  // Reading starts once all items of these sources are processed.
};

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
  std::function<void()> on_completion;
};

}  // namespace headrace::internal
