#include "runtime/topology.h"

#include <algorithm>
#include <numeric>

namespace headrace::internal {
namespace {

std::vector<std::string> NumberedLabels(size_t count) {
  std::vector<std::string> numbers;
  while (numbers.size() < count) numbers.push_back(std::to_string(numbers.size()));
  return numbers;
}

}  // namespace

Topology::Topology(const Plan& plan, size_t slots, std::optional<size_t> own_slot)
    : plan_(plan), slots_(slots), own_slot_(own_slot), starts_after_(plan.nodes.size()) {
  for (const Node& node : plan.nodes) labels_.push_back(LabelsOf(node));
  FindMilestones();
}

std::vector<std::string> Topology::LabelsOf(const Node& node) const {
  if (node.inputs.empty()) return node.splits;
  const Edge& first = node.inputs[0];
  if (first.routing == Routing::kGlobal) return NumberedLabels(1);
  if (!IsForward(first)) return NumberedLabels(slots_);
  if (node.inputs.size() == 1) return labels_[first.from];
  size_t widest = 0;
  for (const Edge& edge : node.inputs) widest = std::max(widest, Width(edge.from));
  return NumberedLabels(widest);
}

bool Topology::IsForward(const Edge& edge) const {
  return edge.routing == Routing::kForward ||
         (edge.routing == Routing::kDistribute && !own_slot_) ||
         (edge.routing == Routing::kGlobal && Width(edge.from) == 1);
}

bool Topology::IsFused(NodeId node) const {
  const std::vector<Edge>& inputs = plan_.nodes[node].inputs;
  return inputs.size() == 1 && IsForward(inputs[0]);
}

void Topology::FindMilestones() {
  std::vector<NodeId> all(plan_.nodes.size());
  std::iota(all.begin(), all.end(), 0);
  milestones_.push_back(all);
  for (const NodeId source : all) {
    const std::vector<NodeId>& after = plan_.nodes[source].after;
    if (after.empty()) continue;
    const auto awaited = [&](NodeId other) { return std::ranges::count(after, other) > 0; };
    starts_after_[source] = milestones_.size();
    std::ranges::copy_if(all, std::back_inserter(milestones_.emplace_back()), [&](NodeId node) {
      return std::ranges::all_of(plan_.SourcesOf(node), awaited);
    });
  }
}

}  // namespace headrace::internal
