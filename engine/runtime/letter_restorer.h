// Finds the instance that keeps each saved dead letter.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/letters.h"
#include "runtime/task_graph.h"

namespace headrace::internal {

// These two are for the job's own state.
void RestoreLetters(const Topology& topology, const TaskGraph& graph, LetterRun run);
void RestoreEnd(const Topology& topology, const TaskGraph& graph, const StageEnd& end);

// For a snapshot. Letters that fit no stage are kept too, for a later version.
class LetterHeir {
 public:
  LetterHeir(const Topology& topology, const TaskGraph& graph)
      : topology_(topology), graph_(graph), plan_(topology.plan()) {}

  void Add(LetterRun run) { runs_.push_back(std::move(run)); }
  void Add(const StageEnd& end) {
    if (end.has_emitted) finished_.insert(end.stage);
  }

  // Deals out one run, given the successors of the snapshot's stages, and appends what this slot
  // takes to `copy`. Returns false if none was left.
  bool DealNext(const std::map<std::string, NodeId>& successors, std::string& copy);
  // After that: why none of the letters can be replayed, if there are some and that is so.
  std::string obstacle() const { return has_replayable_ ? "" : obstacle_; }

 private:
  std::optional<NodeId> StageFor(const LetterRun& run,
                                 const std::map<std::string, NodeId>& successors) const;
  // One that it feeds, or itself, whose results came at the end of the input.
  std::optional<NodeId> FinishedAfter(NodeId node,
                                      const std::map<std::string, NodeId>& successors) const;
  void Deal(LetterRun run, NodeId node, const std::vector<size_t>& instances,
            std::string& copy) const;

  const Topology& topology_;
  const TaskGraph& graph_;
  const Plan& plan_;
  std::vector<LetterRun> runs_;
  std::set<std::string> finished_;
  bool has_replayable_ = false;
  std::string obstacle_;
};

}  // namespace headrace::internal
