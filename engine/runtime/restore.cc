#include "runtime/restore.h"

#include <algorithm>
#include <map>
#include <optional>
#include <stdexcept>
#include <vector>

#include "columns/partition.h"
#include "fmt/format.h"
#include "format/state_changes.h"
#include "runtime/letter_restorer.h"
#include "runtime/manifest.h"
#include "runtime/migration.h"
#include "runtime/table_restorer.h"

namespace headrace::internal {
namespace {

using Origin = JobStore::Origin;

// Hands the entries of a scan to the instances that own them.
class Restorer {
 public:
  Restorer(Services& services, const TaskGraph& graph, Origin origin)
      : services_(services),
        topology_(services.topology),
        nodes_(topology_.plan().nodes),
        graph_(graph),
        from_snapshot_(origin == Origin::kSnapshot) {}

  // Returns whether there was state.
  absl::StatusOr<bool> Run() {
    const Origin origin = from_snapshot_ ? Origin::kSnapshot : Origin::kOwn;
    while (next_scan_) {
      const std::string from = *std::exchange(next_scan_, std::nullopt);
      RETURN_IF_ERROR(ScanWhile(services_.store, origin, from, [&](auto key, auto value) {
        Take(key, value);
        if (copy_.size() >= kCopyBytes) OrThrow(StoreCopy());
        return !next_scan_;
      }));
    }
    if (!types_) return false;
    RETURN_IF_ERROR(Catching([&] {
      for (auto& [node, table] : tables_) table.Flush();
      ShareWatermarks();
      while (letters_.DealNext(Successors(), copy_)) {
        if (copy_.size() >= kCopyBytes) OrThrow(StoreCopy());
      }
    }));
    if (services_.options.trial && services_.options.replays && !letters_.obstacle().empty())
      return absl::AbortedError("none of the dead letters can be replayed: " + letters_.obstacle());
    RETURN_IF_ERROR(StoreCopy());
    for (const auto& [name, node] : Successors()) {
      const auto record = std::ranges::find(records_, name, &StageRecord::name);
      services_.continued[node] =
          !IsDropped(name) && (record == records_.end() || record->target == nodes_[node].target);
    }
    return true;
  }

 private:
  static constexpr size_t kCopyBytes = size_t{512} << 10;

  absl::Status StoreCopy() {
    if (services_.options.trial) copy_.clear();
    if (copy_.empty()) return absl::OkStatus();
    return services_.store.Apply({.changes = std::exchange(copy_, {})}).status();
  }

  void Take(std::string_view key, std::string_view value) {
    const std::string_view name = TakeString(key);
    const auto scope = static_cast<Scope>(TakeBytes(key, 1)[0]);
    if (scope == Scope::kManifest && key == kRecordsKey) {
      records_ = Decode<std::vector<StageRecord>>(value);
    } else if (scope == Scope::kManifest) {
      types_ = Decode<StateTypes>(value);
      if (from_snapshot_) CheckDroppedStages();
    } else if (scope == Scope::kShuffle && graph_.shuffle_reader() != nullptr) {
      graph_.shuffle_reader()->Restore(value);
    } else if (scope == Scope::kLetters && types_) {
      TakeLetters(Decode<LetterRun>(value));
    } else if (scope == Scope::kEnded) {
      from_snapshot_ ? letters_.Add(Decode<StageEnd>(key))
                     : RestoreEnd(topology_, graph_, Decode<StageEnd>(key));
    }
    if (name.empty() || !types_) return;
    if (name != current_name_) {
      current_name_ = name;
      current_node_ = Match(current_name_);
    }
    if (current_node_) {
      Give(*current_node_, scope, key, value);
    } else if (!IsDropped(current_name_)) {
      TakeWithoutSuccessor(scope, key, value);
    }
  }

  void TakeLetters(LetterRun run) {
    if (!from_snapshot_) {
      RestoreLetters(topology_, graph_, std::move(run));
    } else if (!IsDropped(run.stage)) {
      letters_.Add(std::move(run));
    }
  }

  void TakeWithoutSuccessor(Scope scope, std::string_view rest, std::string_view value) {
    if (scope == Scope::kPending) {
      Refuse("it holds items that are not published yet, and no sink of this job has its target");
    }
    if (scope == Scope::kTransit)
      Refuse("items were on their way to it, and this job has no such stage");
    if (!records_.empty()) return;
    if (const auto entry = MigrateSinkState(topology_.plan(), current_name_, rest, value)) {
      Give(entry->node, entry->scope, entry->rest, entry->value);
    }
  }

  void Give(NodeId node, Scope scope, std::string_view rest, std::string_view value) {
    if (scope == Scope::kTransit) {
      Preload(node, rest, Decode<ItemsInTransit>(value));
      return;
    }
    if (const auto table = tables_.find(node);
        table != tables_.end() && TableRestorer::Takes(scope)) {
      // No scope is greater.
      if (!table->second.Take(scope, rest, value)) next_scan_ = Encode(current_name_) + '\x7f';
      return;
    }
    if (from_snapshot_ && scope == Scope::kInstance &&
        nodes_[node].saved_time != Node::SavedTime::kNone) {
      const auto time = Decode<Timestamp>(value);
      // Only a version without that limit can have let an item take the watermark so far.
      const std::optional<Duration>& max_ahead = nodes_[node].max_ahead;
      if (max_ahead && time - std::chrono::minutes(1) > services_.options.clock() + *max_ahead)
        return;
      if (nodes_[node].saved_time == Node::SavedTime::kWatermark) {
        Timestamp& watermark = watermarks_.try_emplace(node, time).first->second;
        watermark = std::max(watermark, time);
        return;
      }
    }
    GiveTo(Owner(node, scope, rest), node, scope, rest, value);
  }

  void GiveTo(Stage* stage, NodeId node, Scope scope, std::string_view rest,
              std::string_view value) {
    if (stage == nullptr) return;
    stage->Restore(scope, rest, value);
    if (from_snapshot_) PutChange(StatePrefix(nodes_[node].name, scope), rest, value, copy_);
  }

  // Null if it is in another slot, or gone.
  Stage* Owner(NodeId node, Scope scope, std::string_view rest) const {
    const size_t width = topology_.Width(node);
    if (scope == Scope::kKey) return graph_.stage(node, StableHash(rest) % width);
    const std::string_view label = scope == Scope::kInstance ? rest : TakeString(rest);
    const std::optional<size_t> instance = topology_.Find(node, label);
    if (scope != Scope::kPending) return instance ? graph_.stage(node, *instance) : nullptr;
    Stage* stage = graph_.stage(node, instance.value_or(StableHash(label) % width));
    for (size_t other = 0; !from_snapshot_ && stage == nullptr; ++other) {
      if (other == width) {
        throw std::runtime_error(fmt::format(
            "the splits have changed, so that a slot which has unpublished items no longer runs "
            "the sink '{}': start a new job from a snapshot of this one",
            current_name_));
      }
      stage = graph_.stage(node, other);
    }
    return stage;
  }

  // Keys may have moved, so each instance gets the watermark of the whole stage. That of one slot
  // may have overtaken items on their way to another, and then the sources' must do.
  void ShareWatermarks() {
    if (has_transit_) return;
    for (const auto& [node, watermark] : watermarks_) {
      for (size_t instance = 0; instance < topology_.Width(node); ++instance) {
        GiveTo(graph_.stage(node, instance), node, Scope::kInstance,
               topology_.Label(node, instance), Encode(watermark));
      }
    }
  }

  void Preload(NodeId node, std::string_view rest, ItemsInTransit items) {
    has_transit_ = true;
    if (nodes_[node].inputs.empty())
      Refuse("items were on their way to it, and it is now a source");
    const Edge& edge = nodes_[node].inputs[0];
    ShuffleMessage& message = items.message;
    BatchPtr batch =
        DecodeFor(
            edge,
            {message.type, message.count, std::move(message.data.data), {std::move(message.times)}})
            ->Extract(items.done, message.count);
    std::vector<BatchPtr> parts(topology_.Width(node));
    if (edge.routing == Routing::kByKey) {
      parts = Partition(edge, *batch, parts.size());
    } else {
      parts[StableHash(rest) % parts.size()] = std::move(batch);
    }
    for (size_t instance = 0; instance < parts.size(); ++instance) {
      Stage* stage = graph_.stage(node, instance);
      if (stage != nullptr && parts[instance] && parts[instance]->size() > 0)
        stage->Preload(std::move(parts[instance]));
    }
  }

  bool IsDropped(const std::string& name) const {
    return from_snapshot_ && std::ranges::count(services_.options.drop_state, name) > 0;
  }

  void CheckDroppedStages() const {
    for (const std::string& name : services_.options.drop_state) {
      if (types_->contains(name)) continue;
      std::vector<std::string> stateful;
      for (const auto& [stage, type] : *types_) {
        if (!type.empty()) stateful.push_back(stage);
      }
      throw std::runtime_error(
          fmt::format("the snapshot has no stage '{}' to drop: those with state are {}", name,
                      fmt::join(stateful, ", ")));
    }
  }

  const std::map<std::string, NodeId>& Successors() {
    if (successors_) return *successors_;
    if (from_snapshot_ && !records_.empty()) {
      return successors_.emplace(FindSuccessors(records_, RecordsOf(topology_.plan())));
    }
    successors_.emplace();
    for (NodeId id = 0; id < nodes_.size(); ++id) {
      const bool migrates = records_.empty() && nodes_[id].is_sink;
      if (!migrates && types_->contains(nodes_[id].name)) (*successors_)[nodes_[id].name] = id;
    }
    return *successors_;
  }

  std::optional<NodeId> Match(const std::string& name) {
    if (IsDropped(name)) return std::nullopt;
    const std::string& type = (*types_)[name];
    const auto record = std::ranges::find(records_, name, &StageRecord::name);
    const auto successor = Successors().find(name);
    if (successor == Successors().end()) {
      if (type.empty()) return std::nullopt;
      const bool doubtful =
          record != records_.end() && std::ranges::any_of(nodes_, [&](const Node& node) {
            return !node.named && node.kind == record->kind;
          });
      Refuse(doubtful ? fmt::format("no stage of this job is clearly the same: call "
                                    "SetName(\"{}\") on the one that is",
                                    name)
                      : "this job has no stage of that name");
    }
    const Node& node = nodes_[successor->second];
    if (type.empty() && !node.state_type.empty()) return std::nullopt;
    const std::string shape = record == records_.end() ? "" : record->shape;
    if (record != records_.end() && !record->writer.empty() && !node.writer.empty() &&
        record->writer != node.writer) {
      Refuse(fmt::format("it was written by '{}', and the stage now runs '{}'", record->writer,
                         node.writer));
    }
    StateConversion conversion;
    if (node.state_type != type || node.state_shape != shape)
      conversion = ConversionFor(successor->second, type, shape);
    if (node.has_table) {
      tables_.try_emplace(successor->second, services_, graph_, successor->second,
                          from_snapshot_ ? &copy_ : nullptr, std::move(conversion));
    }
    return successor->second;
  }

  StateConversion ConversionFor(NodeId id, const std::string& type, const std::string& shape) {
    const Node& node = nodes_[id];
    const SavedState saved{type, shape,
                           [this, id]() -> auto& { return services_.options.pool_of(id); }};
    StateConversion conversion;
    if (node.evolve && from_snapshot_)
      OrRefuse(current_name_, [&] { conversion = node.evolve(node, saved); });
    if (!conversion) {
      Refuse(fmt::format("it holds {}, and the stage now keeps {}{}", type,
                         node.state_type.empty() ? "nothing" : node.state_type,
                         node.evolve && !node.python
                             ? ". MigrateState can convert values, but not keys or windows"
                             : ""));
    }
    return [conversion, name = current_name_](std::span<StateEntry> entries) {
      OrRefuse(name, [&] { conversion(entries); });
    };
  }

  static void OrRefuse(const std::string& stage, const std::function<void()>& convert) {
    try {
      convert();
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      Refuse(stage, error.what());
    }
  }

  [[noreturn]] void Refuse(std::string_view problem) const { Refuse(current_name_, problem); }

  [[noreturn]] static void Refuse(const std::string& stage, std::string_view problem) {
    throw std::runtime_error(fmt::format(
        "the saved state of stage '{0}' does not fit: {1}. To start without it, submit with "
        "--drop-state '{0}'",
        stage, problem));
  }

  Services& services_;
  const Topology& topology_;
  const std::vector<Node>& nodes_;
  const TaskGraph& graph_;
  const bool from_snapshot_;
  // The manifest's keys sort before all others.
  std::optional<StateTypes> types_;
  std::vector<StageRecord> records_;
  std::optional<std::map<std::string, NodeId>> successors_;
  std::string current_name_;
  std::optional<NodeId> current_node_;
  std::map<NodeId, Timestamp> watermarks_;
  bool has_transit_ = false;
  std::string copy_;
  LetterHeir letters_{topology_, graph_};
  std::map<NodeId, TableRestorer> tables_;
  std::optional<std::string> next_scan_ = "";  // Where it starts, past what stays in the store.
};

}  // namespace

absl::StatusOr<std::string> RestoreState(Services& services, const TaskGraph& graph) {
  ASSIGN_OR_RETURN(const bool restored, Restorer(services, graph, Origin::kOwn).Run());
  if (restored) return "";
  if (services.options.from_snapshot) {
    RETURN_IF_ERROR(Restorer(services, graph, Origin::kSnapshot).Run().status());
  }
  const std::vector<StageRecord> records = RecordsOf(services.topology.plan());
  StateTypes types;
  for (const StageRecord& stage : records) types[stage.name] = stage.type;
  std::string changes;
  PutChange(StatePrefix("", Scope::kManifest), "", Encode(types), changes);
  PutChange(StatePrefix("", Scope::kManifest), kRecordsKey, Encode(records), changes);
  return changes;
}

}  // namespace headrace::internal
