// What clients may ask of jobs. It only writes the catalog; supervisors act on that.
#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "member/jobs/job_meter.h"
#include "member/jobs/supervisor.h"

namespace headrace::internal {

// Thread-safe. Jobs are named as for Catalog::Find.
class JobControl {
 public:
  JobControl(Resources& resources, Supervisor& supervisor, JobMeter& meter)
      : resources_(resources), supervisor_(supervisor), meter_(meter) {}

  absl::StatusOr<v1::Job> Submit(v1::JobSpec spec);
  // A cancel or a suspend returns once the job's processes have committed and exited.
  absl::StatusOr<v1::Job> Control(const std::string& name, v1::ControlRequest::Action action);
  // Makes the job's sources wait until that time.
  absl::Status Hold(const std::string& name, Timestamp until);
  // Returns the number of the order.
  absl::StatusOr<uint64_t> OrderLetters(const std::string& name, const v1::DeadLetterChoice& choice,
                                        bool discard);

  absl::StatusOr<v1::Job> Get(const std::string& name);
  v1::Jobs List();

 private:
  absl::StatusOr<JobRecord> ChangeIntent(const std::string& name,
                                         const std::function<absl::Status(JobRecord&)>& change);
  absl::Status Apply(v1::ControlRequest::Action action, JobRecord& job);
  absl::Status CheckNameIsFree(const std::string& name, const std::string& for_job);

  Resources& resources_;
  Supervisor& supervisor_;
  JobMeter& meter_;
  std::mutex mutex_;  // Held from reading the catalog to writing it.
};

}  // namespace headrace::internal
