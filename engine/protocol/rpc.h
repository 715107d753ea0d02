// Between gRPC and the rest. Only the few files that speak gRPC include this.
#pragma once

#include <mutex>
#include <string>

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

// gRPC shuts down with its last object, and may then wait ten seconds for a thread of its own.
inline void KeepGrpcRunning() {
  static std::once_flag once;
  std::call_once(once, grpc_init);
}

inline grpc::ChannelArguments ChannelSettings() {
  KeepGrpcRunning();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return arguments;
}

}  // namespace headrace::internal
