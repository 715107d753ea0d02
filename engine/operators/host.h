// What an operator is made from. Most keep only its Context; the rest is for connectors and Python.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "operators/operator.h"
#include "plan/plan.h"

namespace headrace::internal {

class JobStore;
class StateStore;
class WorkerPool;
struct LogWrite;

// Which instance of which stage it is.
struct StageInfo {
  const Node& node;
  const std::string& job_id;
  const std::string& job_name;
  size_t instance = 0;
  const std::string& label;  // The name of the instance's split, or the number of its slot.
  bool keeps_dead_letters = false;
  bool is_simulated =
      false;  // Its job seems done when no stage has work, so one must not wait idly.
  size_t max_item_bytes = 0;  // The most bytes of one item that the store takes.
};

class Host : public Context {
 public:
  virtual const StageInfo& info() const = 0;
  // Whether the job ran this very stage before. A split with no position is then a new one.
  virtual bool continued() const = 0;

  // Whether the batch that it is being given stems from dead letters.
  virtual bool replaying() const = 0;
  // For a source: where the commit under way leaves its split. See format/bookmark.h.
  virtual void ReportBookmark(std::string bookmark) = 0;

  // The job stops after the commit that is under way.
  virtual bool stopping() const = 0;

  // Any thread may call these two. No commit follows an abort, so whoever waits should give up.
  virtual bool aborted() const = 0;
  // What the stage waits for, or nothing any more.
  virtual void ReportDelay(std::string delay) = 0;

  virtual void ReportProgress(uint64_t done, uint64_t total) = 0;
  virtual void ReportLost(uint64_t items) = 0;
  // Late items that are not at hand any more, because they were combined.
  virtual void ReportLate(uint64_t items) = 0;

  virtual void Publish(LogWrite write) = 0;
  // Counts output that waits for the next commit, which comes sooner if there is much of it, or if
  // the sources are dry.
  virtual void CountHeld(size_t bytes) = 0;
  // Asks the sources for batches of at most so many items, until it asks for another number.
  virtual void LimitBatches(size_t items) = 0;
  // Whether it should put off work that no input asks for.
  virtual bool crowded() const = 0;
  virtual StateStore& state_store() = 0;
  virtual JobStore& store() = 0;
  virtual WorkerPool& pool() = 0;
};

// Makes instances of Op, each with its own copy of the arguments.
template <typename Op, typename... Arguments>
OperatorFactory FactoryOf(Arguments... arguments) {
  return [=](Host& host) { return std::make_unique<Op>(host, arguments...); };
}

}  // namespace headrace::internal
