// Makes a split's backlog of the measurements that it is given, one after another.
#pragma once

#include <deque>
#include <optional>

#include "headrace/v1/member.pb.h"
#include "member/backlog/probes.h"

namespace headrace::internal {

class SplitGauge {
 public:
  void Note(const Stretch& stretch, Timestamp now);
  void Note(const Glimpse& glimpse, Timestamp now);
  // Its job does not run, so the rate starts afresh.
  void Pause() { recent_.clear(); }
  // Whether a look at the stretch would tell something new, if the last was at least `rest` ago.
  bool WantsLook(Timestamp now, Duration rest) const;

  // Sets its figures. A job that does not run never catches up.
  void Fill(v1::Backlog& backlog, Timestamp now, bool runs) const;

 private:
  struct Measurement {
    Timestamp time;
    Stretch stretch;
    uint64_t end() const { return stretch.done + stretch.waiting; }
  };

  std::optional<Timestamp> Oldest() const;
  // How much of its first record is read, in its unit.
  double Begun(const Stretch& stretch) const;
  std::optional<double> CatchUpSeconds(Timestamp now) const;

  Stretch stretch_;
  // When each end of the stretch was first seen, for those that are not yet read.
  std::deque<Measurement> ends_;
  bool saw_it_arrive_ = false;  // Otherwise the first of those was there before any measurement.
  std::deque<Measurement> recent_;
  Glimpse glimpse_;
  std::optional<Measurement> glimpsed_;
};

// The sums, the greatest age, and the longest time to catch up.
v1::Backlog TotalOf(const google::protobuf::RepeatedPtrField<v1::Backlog>& backlogs);

}  // namespace headrace::internal
