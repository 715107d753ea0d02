#include "runtime/letter_restorer.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "columns/partition.h"
#include "fmt/format.h"
#include "runtime/replayer.h"

namespace headrace::internal {
namespace {

std::optional<NodeId> NodeNamed(const Plan& plan, const std::string& name) {
  const auto node = std::ranges::find(plan.nodes, name, &Node::name);
  return node == plan.nodes.end() ? std::nullopt : std::optional<NodeId>(node - plan.nodes.begin());
}

// The instance for each letter, by its key if the stage has keys. Throws if they do not fit.
std::vector<size_t> InstancesFor(const Topology& topology, NodeId node, const LetterRun& run,
                                 size_t usual) {
  const std::vector<Node>& nodes = topology.plan().nodes;
  auto [stages_back, batch] = Revive(nodes[node], run);
  std::vector<size_t> instances(run.letters.size(), usual);
  while (stages_back-- > 0) node = nodes[node].inputs[0].from;
  if (IsReplayed(*batch) || nodes[node].inputs[0].routing != Routing::kByKey) return instances;
  const Column keys = KeysOn(nodes[node].inputs[0], *batch);
  for (size_t row = 0; row < instances.size(); ++row)
    instances[row] = StableHash(keys[row]) % topology.Width(node);
  return instances;
}

}  // namespace

void RestoreLetters(const Topology& topology, const TaskGraph& graph, LetterRun run) {
  // Its split may be gone, and then any instance here will do.
  const NodeId node = NodeNamed(topology.plan(), run.stage).value_or(0);
  const size_t first = topology.Find(node, run.label).value_or(0);
  for (size_t next = 0; next < topology.Width(node); ++next) {
    if (Stage* stage = graph.stage(node, (first + next) % topology.Width(node))) {
      stage->letters().Restore(std::move(run));
      return;
    }
  }
}

void RestoreEnd(const Topology& topology, const TaskGraph& graph, const StageEnd& end) {
  const std::optional<NodeId> node = NodeNamed(topology.plan(), end.stage);
  const std::optional<size_t> instance = node ? topology.Find(*node, end.label) : std::nullopt;
  if (Stage* stage = node && instance ? graph.stage(*node, *instance) : nullptr)
    stage->RestoreEnd();
}

std::optional<NodeId> LetterHeir::StageFor(const LetterRun& run,
                                           const std::map<std::string, NodeId>& successors) const {
  if (const auto successor = successors.find(run.stage); successor != successors.end())
    return successor->second;
  const std::optional<NodeId> node = NodeNamed(plan_, run.shown_stage);
  return node && plan_.nodes[*node].named ? node : std::nullopt;
}

std::optional<NodeId> LetterHeir::FinishedAfter(
    NodeId node, const std::map<std::string, NodeId>& successors) const {
  std::set<NodeId> fed = {node};
  for (NodeId later = node + 1; later < plan_.nodes.size(); ++later) {
    for (const Edge& edge : plan_.nodes[later].inputs) {
      if (edge.port == Port::kMain && fed.contains(edge.from)) fed.insert(later);
    }
  }
  for (const auto& [name, successor] : successors) {
    if (finished_.contains(name) && fed.contains(successor)) return successor;
  }
  return std::nullopt;
}

bool LetterHeir::DealNext(const std::map<std::string, NodeId>& successors, std::string& copy) {
  if (runs_.empty()) return false;
  LetterRun run = std::move(runs_.back());
  runs_.pop_back();
  const std::optional<NodeId> node = StageFor(run, successors);
  const NodeId keeper = node.value_or(0);
  if (topology_.Width(keeper) == 0) return true;
  const size_t usual =
      topology_.Find(keeper, run.label).value_or(StableHash(run.label) % topology_.Width(keeper));
  std::vector<size_t> instances(run.letters.size(), usual);
  if (!run.has_data) {
    // Its obstacle is for good.
  } else if (!node) {
    run.obstacle = fmt::format(
        "no stage of this version is clearly the same: give the one that is the name '{}'",
        run.shown_stage);
  } else if (const std::optional<NodeId> finished = FinishedAfter(*node, successors)) {
    run.has_data = false;
    run.obstacle = fmt::format(
        "the input ended, and the stage '{}' has given its final results: to correct them, run the "
        "job again from its start",
        plan_.nodes[*finished].shown_name());
  } else if (!plan_.HasOutput(*node, Port::kDeadLetters)) {
    run.obstacle = "the stage has no sink for dead letters any more";
  } else {
    run.obstacle =
        MessageOf(Catching([&] { instances = InstancesFor(topology_, *node, run, usual); }));
  }
  has_replayable_ |= run.obstacle.empty();
  obstacle_ = run.obstacle;
  run.stage = node ? plan_.nodes[*node].name : "";
  if (node) run.shown_stage = plan_.nodes[*node].shown_name();
  Deal(std::move(run), keeper, instances, copy);
  return true;
}

void LetterHeir::Deal(LetterRun run, NodeId node, const std::vector<size_t>& instances,
                      std::string& copy) const {
  std::map<size_t, std::vector<KeptLetter>> shares;
  for (size_t row = 0; KeptLetter & letter : std::exchange(run.letters, {}))
    shares[instances[row++]].push_back(std::move(letter));
  for (auto& [instance, letters] : shares) {
    Stage* stage = graph_.stage(node, instance);
    if (stage == nullptr) continue;
    LetterRun share = run;
    share.id = letters[0].id;
    share.label = topology_.Label(node, instance);
    share.letters = std::move(letters);
    PutChange("", KeyOf(share), Encode(share), copy);
    stage->letters().Restore(std::move(share));
  }
}

}  // namespace headrace::internal
