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

void InheritLetters(const Topology& topology, const TaskGraph& graph,
                    const std::map<std::string, NodeId>& successors, LetterRun run,
                    std::string& copy) {
  const Plan& plan = topology.plan();
  std::optional<NodeId> node;
  if (const auto successor = successors.find(run.stage); successor != successors.end())
    node = successor->second;
  if (run.stage.empty()) {
    node = NodeNamed(plan, run.shown_stage);
    if (node && !plan.nodes[*node].named) node.reset();
  }
  const size_t width = topology.Width(node.value_or(0));
  if (width == 0) return;
  const size_t usual =
      topology.Find(node.value_or(0), run.label).value_or(StableHash(run.label) % width);
  std::vector<size_t> instances(run.letters.size(), usual);
  std::string obstacle;
  if (!node) {
    obstacle = fmt::format(
        "no stage of this version is clearly the same: give the one that is the name '{}'",
        run.shown_stage);
  } else if (!plan.HasOutput(*node, Port::kDeadLetters)) {
    obstacle = "the stage has no sink for dead letters any more";
  } else if (run.has_data) {
    obstacle = MessageOf(Catching([&] { instances = InstancesFor(topology, *node, run, usual); }));
  }
  if (run.has_data) run.obstacle = obstacle;
  run.stage = node ? plan.nodes[*node].name : "";
  if (node) run.shown_stage = plan.nodes[*node].shown_name();

  std::map<size_t, std::vector<KeptLetter>> shares;
  for (size_t row = 0; KeptLetter & letter : std::exchange(run.letters, {}))
    shares[instances[row++]].push_back(std::move(letter));
  for (auto& [instance, letters] : shares) {
    Stage* stage = graph.stage(node.value_or(0), instance);
    if (stage == nullptr) continue;
    LetterRun share = run;
    share.id = letters[0].id;
    share.label = topology.Label(node.value_or(0), instance);
    share.letters = std::move(letters);
    PutChange("", KeyOf(share), Encode(share), copy);
    stage->letters().Restore(std::move(share));
  }
}

}  // namespace headrace::internal
