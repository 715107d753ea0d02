#include "runtime/restore.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "fmt/format.h"
#include "headrace/internal/keyed_state.h"
#include "plan/state_changes.h"

namespace headrace::internal {
namespace {

// The type of each stage's state, by name. Its key sorts before all others. It is written last
// when a job starts, so state without one is an unfinished copy of the snapshot.
using Manifest = std::map<std::string, std::string>;

class Restorer {
 public:
  Restorer(Services& services, const TaskGraph& graph, JobStore::Origin origin)
      : services_(services), topology_(services.topology), graph_(graph), origin_(origin) {}

  // Returns whether there was state.
  absl::StatusOr<bool> Run() {
    RETURN_IF_ERROR(services_.store.Scan(origin_, [&](std::string_view changes) {
      Commit copy;
      RETURN_IF_ERROR(Catching([&] {
        ForEachChange(changes, [&](std::string_view key, MaybeValue value) {
          if (Restore(key, value.value_or("")) && origin_ == JobStore::Origin::kSnapshot) {
            PutChange("", key, value, copy.changes);
          }
        });
      }));
      return copy.changes.empty() ? absl::OkStatus()
                                  : services_.store.Apply(std::move(copy)).status();
    }));
    return has_manifest_;
  }

 private:
  // Returns whether a stage here took the entry.
  bool Restore(std::string_view key, std::string_view value) {
    const std::string_view name = TakeString(key);
    const auto scope = static_cast<Scope>(TakeBytes(key, 1)[0]);
    if (scope == Scope::kManifest) {
      manifest_ = Decode<Manifest>(value);
      has_manifest_ = true;
      if (origin_ == JobStore::Origin::kSnapshot) CheckDroppedStages();
    } else if (scope == Scope::kShuffle && graph_.shuffle_reader() != nullptr) {
      graph_.shuffle_reader()->Restore(value);
    }
    if (name.empty() || !has_manifest_) return false;
    if (name != current_name_) {
      current_name_ = name;
      current_node_ = Match(current_name_);
    }
    if (!current_node_) return false;
    Stage* stage = Owner(*current_node_, scope, key);
    if (stage != nullptr) {
      stage->Restore(scope == Scope::kKey ? std::optional(key) : std::nullopt, value);
    }
    return stage != nullptr;
  }

  void CheckDroppedStages() const {
    for (const std::string& name : services_.options.drop_state) {
      if (manifest_.contains(name)) continue;
      std::vector<std::string> stateful;
      for (const auto& [stage, type] : manifest_) {
        if (!type.empty()) stateful.push_back(stage);
      }
      throw std::runtime_error(
          fmt::format("the snapshot has no stage '{}' to drop: those with state are {}", name,
                      fmt::join(stateful, ", ")));
    }
  }

  Stage* Owner(NodeId node, Scope scope, std::string_view key) const {
    if (scope == Scope::kKey) return graph_.stage(node, StableHash(key) % topology_.Width(node));
    for (size_t instance = 0; instance < topology_.Width(node); ++instance) {
      if (topology_.Label(node, instance) != key) continue;
      if (!topology_.IsLocal(instance) && origin_ == JobStore::Origin::kOwn) {
        throw std::runtime_error(fmt::format(
            "the splits of stage '{}' have changed, so that '{}' now belongs to another slot: "
            "save a snapshot and start a new job from it",
            current_name_, key));
      }
      return graph_.stage(node, instance);
    }
    return nullptr;
  }

  std::optional<NodeId> Match(const std::string& name) {
    const bool from_snapshot = origin_ == JobStore::Origin::kSnapshot;
    if (from_snapshot && std::ranges::count(services_.options.drop_state, name) > 0) return {};
    const std::vector<Node>& nodes = topology_.plan().nodes;
    const auto node = std::ranges::find(nodes, name, &Node::name);
    const std::string& saved = manifest_[name];
    if (node != nodes.end() && node->state_type == saved) return node - nodes.begin();
    if (saved.empty()) return {};
    const std::string problem =
        node == nodes.end() ? "this job has no stage of that name"
                            : fmt::format("it holds {}, and the stage now keeps {}", saved,
                                          node->state_type.empty() ? "nothing" : node->state_type);
    throw std::runtime_error(fmt::format(
        "the saved state of stage '{0}' does not fit: {1}. To start without it, submit with "
        "--drop-state '{0}'",
        name, problem));
  }

  Services& services_;
  const Topology& topology_;
  const TaskGraph& graph_;
  JobStore::Origin origin_;
  Manifest manifest_;
  bool has_manifest_ = false;
  std::string current_name_;
  std::optional<NodeId> current_node_;
};

}  // namespace

absl::Status RestoreState(Services& services, const TaskGraph& graph) {
  ASSIGN_OR_RETURN(const bool restored, Restorer(services, graph, JobStore::Origin::kOwn).Run());
  if (restored) return absl::OkStatus();
  if (services.options.from_snapshot) {
    RETURN_IF_ERROR(Restorer(services, graph, JobStore::Origin::kSnapshot).Run().status());
  }
  Manifest manifest;
  for (const Node& node : services.topology.plan().nodes) manifest[node.name] = node.state_type;
  Commit commit;
  PutChange(StatePrefix("", Scope::kManifest), "", Encode(manifest), commit.changes);
  return services.store.Apply(std::move(commit)).status();
}

}  // namespace headrace::internal
