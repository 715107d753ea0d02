#pragma once

#include <functional>
#include <string>
#include <utility>

#include "member/jobs/job_control.h"

namespace headrace::internal {

// Has jobs replay or discard dead letters, and waits until they have committed that.
class LetterTaker {
 public:
  using Outcome = absl::StatusOr<v1::DeadLettersOutcome>;

  LetterTaker(Resources& resources, Supervisor& supervisor, JobControl& control,
              std::function<bool()> is_abandoned)
      : resources_(resources),
        supervisor_(supervisor),
        control_(control),
        is_abandoned_(std::move(is_abandoned)) {}

  Outcome Take(const v1::DeadLettersRequest& request, bool discard);
  // For the order that a job was submitted with.
  Outcome AwaitFirst(const std::string& name);

 private:
  using IsChosen = std::function<bool(uint64_t id)>;

  // `late` is what the job had counted before the order.
  Outcome Await(const std::string& id, uint64_t order, uint64_t late, const IsChosen& is_chosen);

  Resources& resources_;
  Supervisor& supervisor_;
  JobControl& control_;
  const std::function<bool()> is_abandoned_;
};

}  // namespace headrace::internal
