// A job process's connection to its member.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "headrace/v1/job_host.pb.h"
#include "runtime/job_store.h"

namespace headrace::internal {

// Thread-safe.
class MemberLink {
 public:
  struct Connection;

  static absl::StatusOr<std::unique_ptr<MemberLink>> Connect(const std::string& socket,
                                                             const std::string& attempt);
  explicit MemberLink(std::unique_ptr<Connection> connection);
  ~MemberLink();

  // Blocks until the member is gone or StopFollowing is called.
  void FollowOrders(const std::function<void(v1::Orders)>& take);
  void StopFollowing();

  absl::Status Report(v1::JobReport report);

  // Takes a slot from its previous owner. The link outlives the result.
  absl::StatusOr<std::unique_ptr<JobStore>> Acquire(size_t slot);

 private:
  std::unique_ptr<Connection> connection_;
};

}  // namespace headrace::internal
