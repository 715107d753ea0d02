// Between gRPC and the rest. Only the few files that speak gRPC include this.
#pragma once

#include <mutex>
#include <string>

#include "absl/synchronization/mutex.h"
#include "grpc/grpc.h"
#include "grpcpp/support/channel_arguments.h"
#include "grpcpp/support/status.h"
#include "platform/status.h"
#include "platform/text.h"

namespace headrace::internal {

inline absl::Status FromRpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// The message travels in a header, and those are small.
inline grpc::Status ToRpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  return {static_cast<grpc::StatusCode>(status.code()), Shorten(MessageOf(status), 2000)};
}

// Call before anything else of gRPC's.
inline void PrepareGrpc() {
  static std::once_flag once;
  std::call_once(once, [] {
    // Debian's Abseil looks for deadlocks at every lock, which costs more than the rest of a call.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    // Never matched. gRPC would shut down with its last object, and that can take ten seconds.
    grpc_init();
  });
}

inline grpc::ChannelArguments ChannelSettings() {
  PrepareGrpc();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return arguments;
}

}  // namespace headrace::internal
