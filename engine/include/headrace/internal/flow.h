// The DSL without its types. A Flow is the output of one stage, and each call adds a stage to the
// plan. Stream only turns users' functions into functions of batches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "headrace/internal/keyed_logic.h"
#include "headrace/internal/sort.h"
#include "headrace/window.h"

namespace headrace {
struct AnySink;
}

namespace headrace::internal {

class Host;
class Operator;
struct Edge;
struct Node;
struct Plan;

using NodeId = size_t;
using OperatorFactory = std::function<std::unique_ptr<Operator>(Host&)>;

enum class Port : uint8_t { kMain, kDeadLetters, kLate };

enum class Routing : uint8_t {
  kForward,     // To the instance of the same name.
  kToSlot,      // To the instance of the same slot.
  kGlobal,      // To the only instance.
  kByKey,       // To the slot of each item's key.
  kRebalance,   // Evenly to all slots.
  kDistribute,  // kRebalance in a cluster, and kForward on one machine.
};

// Each instance of a stage has a copy.
using Transformer = std::function<BatchPtr(Batch&, Rejects&)>;
// For each item that it does not reject: appends its row, and sets the time at that index.
using TimesOf = std::function<void(Batch&, Rejects&, std::vector<Timestamp>& times,
                                   std::vector<uint32_t>& rows)>;

class Flow {
 public:
  Flow(Plan& plan, NodeId node, const ValueType& type, Port port = Port::kMain)
      : plan_(&plan), node_(node), type_(&type), port_(port) {}

  // ---- Settings of the stage ----

  void SetName(const std::string& name) const;
  void SetWorkers(size_t workers) const;
  void AddMigration(StateMigration migration) const;
  // One call of the DSL added those stages too, so their dead letters count as this one's.
  Flow MadeOf(std::initializer_list<Flow> parts) const;
  // Its dead letters are items of that part's input, and enter there.
  Flow ReplayedFrom(const Flow& part) const;
  // That one has the state, so SetName names it.
  Flow NamedAt(const Flow& part) const;
  Flow Unstamped() const;
  // These record a misuse, for which the pipeline is refused.
  void Require(bool condition, const std::string& problem) const;
  void RequireTimestamps(const std::string& user) const;
  void CheckJoin(Duration before, Duration after) const;

  // ---- Its other outputs ----

  Flow DeadLetters() const;
  // The same without a stage of their own, where that can be.
  Flow DeadLettersDirectly() const;
  Flow LateItems(const ValueType& type) const { return {*plan_, node_, type, Port::kLate}; }

  // ---- Further stages ----

  Flow WithIngestionTimestamps() const;
  Flow WithTimestamps(TimesOf times_of, const EventTime& policy) const;
  Flow Transform(const char* kind, const ValueType& type, Transformer transform) const;
  Flow Keyed(KeyedStage stage) const;
  Flow Sort(std::function<std::unique_ptr<Sorter>()> sorter) const;
  Flow Merge(const Flow& other) const;
  // Merges with a bounded table, all of which comes first.
  Flow After(const Flow& table) const;
  Flow Spread(Routing routing) const;
  // `published` is another type than the items' if they are window results.
  Flow WriteTo(const AnySink& sink, const ValueType& published) const;

  // ---- For stages that are defined elsewhere ----

  const ValueType& type() const { return *type_; }
  Edge EdgeBy(Routing routing, KeysOf keys = {}) const;
  // With no inputs given, it follows this stage directly.
  Flow Then(Node next, const ValueType& type) const;
  Node& node() const;

 private:
  Flow Stamp(const char* kind, OperatorFactory make) const;
  Flow Union(const Flow& other) const;

  Plan* plan_;
  NodeId node_;
  const ValueType* type_;
  Port port_;
};

}  // namespace headrace::internal
