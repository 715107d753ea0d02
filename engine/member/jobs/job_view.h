// A job as clients see it: its record, and what its processes on all members last reported.
#pragma once

#include "member/jobs/supervisor.h"

namespace headrace::internal {

v1::Job ViewOf(const JobRecord& job, Resources& resources, Supervisor& supervisor);

// What each slot last committed, wherever it ran. A slot that has never reported is missing.
std::vector<v1::SlotStats> SlotStatsOf(const JobRecord& job, Resources& resources,
                                       Supervisor& supervisor);

// Whether a process of the job is still at work, here or on another member.
bool IsAtWork(const JobRecord& job, Resources& resources, Supervisor& supervisor);

}  // namespace headrace::internal
