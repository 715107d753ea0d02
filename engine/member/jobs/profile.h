#pragma once

#include <functional>
#include <string>

#include "headrace/v1/member.pb.h"
#include "platform/status.h"

namespace headrace::internal {

// Samples those of the job's workers that run on that member, which is this one.
absl::StatusOr<std::string> ProfileWorkers(const v1::Job& job, const std::string& member,
                                           const v1::ProfileRequest& request,
                                           const std::function<bool()>& is_abandoned);

}  // namespace headrace::internal
