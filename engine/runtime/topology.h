// How many instances each stage of a plan has, where they run, and which are fused.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "headrace/internal/plan.h"

namespace headrace::internal {

class Topology {
 public:
  // In a cluster, `own_slot` is the one that runs here. Otherwise all do.
  Topology(const Plan& plan, size_t slots, std::optional<size_t> own_slot);

  const Plan& plan() const { return plan_; }
  size_t slots() const { return slots_; }
  std::optional<size_t> own_slot() const { return own_slot_; }

  size_t Width(NodeId node) const { return labels_[node].size(); }
  // What an instance's own state is saved under: the name of its split, or its number.
  const std::string& Label(NodeId node, size_t instance) const { return labels_[node][instance]; }
  bool IsLocal(size_t instance) const { return !own_slot_ || instance % slots_ == *own_slot_; }

  // Whether each producer feeds only the instance of its own number, which is in the same slot.
  bool IsForward(const Edge& edge) const;
  // Whether the stage is called directly by the one before it, with no queue between them.
  bool IsFused(NodeId node) const;

  // A milestone is a set of stages that have all ended, in every slot. The first is the whole job.
  const std::vector<std::vector<NodeId>>& milestones() const { return milestones_; }
  // The milestone that a source waits for, if any.
  std::optional<size_t> StartsAfter(NodeId source) const { return starts_after_[source]; }

 private:
  std::vector<std::string> LabelsOf(const Node& node) const;
  void FindMilestones();

  const Plan& plan_;
  size_t slots_;
  std::optional<size_t> own_slot_;
  std::vector<std::vector<std::string>> labels_;
  std::vector<std::vector<NodeId>> milestones_;
  std::vector<std::optional<size_t>> starts_after_;
};

}  // namespace headrace::internal
