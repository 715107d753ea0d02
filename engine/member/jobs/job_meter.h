// Measures each job's backlog about once a second, and keeps a short history of its figures.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "member/backlog/split_gauge.h"
#include "member/jobs/supervisor.h"
#include "platform/periodic.h"

namespace headrace::internal {

// Rates are for a second, since the point before.
struct HistoryPoint {
  Timestamp time;
  double read = 0;
  double written = 0;
  double dead_letters = 0;
  std::optional<uint64_t> backlog;
  std::optional<double> oldest_seconds;
  std::optional<double> latency_seconds;
};

// Thread-safe.
class JobMeter {
 public:
  JobMeter(Resources& resources, Supervisor& supervisor)
      : resources_(resources), supervisor_(supervisor) {}

  void Start();
  void Stop() { rounds_.reset(); }

  // Waits a moment for a new measurement, unless the last is fresh or the next is slow in coming.
  void Refresh();
  void AddBacklog(v1::Job& job);
  std::vector<HistoryPoint> HistoryOf(const std::string& job_id);

 private:
  using SteadyTime = std::chrono::steady_clock::time_point;
  using Backlogs = google::protobuf::RepeatedPtrField<v1::Backlog>;

  // Of the job's processes, since they started.
  struct Counts {
    Timestamp time;
    uint64_t read = 0;
    uint64_t written = 0;
    uint64_t dead_letters = 0;
    uint64_t commits = 0;
    double commit_seconds = 0;
  };
  // Only the rounds use it.
  struct Gauges {
    std::map<std::pair<std::string, std::string>, SplitGauge> splits;
    SteadyTime rests_until;
    std::optional<Counts> counts;
  };
  struct Figures {
    Backlogs backlogs;
    std::deque<HistoryPoint> history;
  };

  void Round();
  Backlogs Measure(const JobRecord& job, Gauges& gauges);
  void Measure(const std::string& bookmark, SplitGauge& gauge, bool runs, v1::Backlog& backlog);
  void Record(const JobRecord& job, Gauges& gauges);

  Resources& resources_;
  Supervisor& supervisor_;
  Probes probes_{*resources_.store};
  std::map<std::string, Gauges> gauges_;
  int costly_looks_ = 0;  // That are left for the job at hand.

  std::mutex mutex_;
  std::condition_variable measured_;
  std::map<std::string, Figures> figures_;
  SteadyTime last_round_;  // When the last that has ended began.
  std::optional<SteadyTime> round_;
  bool is_asked_ = false;
  std::optional<Periodic> rounds_;
};

}  // namespace headrace::internal
