#pragma once

#include <filesystem>
#include <string>

#include "headrace/v1/member.pb.h"

namespace headrace::internal {

// The unfinished and failed jobs in Prometheus's text format. Every member reports whole jobs.
std::string FormatMetrics(const v1::Jobs& jobs, const std::filesystem::path& home);

}  // namespace headrace::internal
