#pragma once

#include <string>

#include "member/jobs/job_control.h"

namespace headrace::internal {

// What the API and the dashboard both serve.
struct Front {
  absl::StatusOr<v1::Cluster> Describe() const;
  absl::StatusOr<v1::Names> Topics() const;

  Resources& resources;
  Supervisor& supervisor;
  JobMeter meter{resources, supervisor};
  JobControl control{resources, supervisor, meter};
  std::string dashboard_url;
  std::string acting_dashboard_url;
};

}  // namespace headrace::internal
