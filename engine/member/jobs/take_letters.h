#pragma once

#include "member/jobs/job_control.h"

namespace headrace::internal {

// Has a job replay or discard dead letters, and waits until it has committed that.
absl::StatusOr<v1::DeadLettersOutcome> TakeDeadLetters(Resources& resources, Supervisor& supervisor,
                                                       JobControl& control,
                                                       const v1::DeadLettersRequest& request,
                                                       bool discard,
                                                       const std::function<bool()>& is_abandoned);

}  // namespace headrace::internal
