#pragma once

#include <fcntl.h>

#include <filesystem>
#include <string>
#include <utility>

#include "platform/descriptor.h"

namespace headrace::internal {

// gRPC's name for a Unix socket. It goes through a descriptor of the socket's folder, because the
// path in a socket's address may have only 107 bytes and gRPC reads it as a URI.
class SocketAddress {
 public:
  static absl::StatusOr<SocketAddress> Of(const std::filesystem::path& path) {
    SocketAddress address;
    ASSIGN_OR_RETURN(address.folder_, Descriptor::Open(path.parent_path(), O_PATH | O_DIRECTORY));
    address.uri_ = "unix:/proc/self/fd/" + std::to_string(address.folder_.number()) + "/" +
                   path.filename().string();
    return address;
  }

  // Valid while this object lives.
  const std::string& uri() const { return uri_; }

 private:
  Descriptor folder_;
  std::string uri_;
};

}  // namespace headrace::internal
