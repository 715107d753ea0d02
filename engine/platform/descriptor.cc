#include "platform/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

namespace headrace::internal {

absl::Status SystemError(std::string_view action) {
  const int error = errno;
  return {absl::ErrnoToStatusCode(error),
          std::string(action) + ": " + std::generic_category().message(error)};
}

Descriptor::~Descriptor() {
  if (valid()) close(number_);
}

absl::StatusOr<Descriptor> Descriptor::Open(const std::filesystem::path& path, int flags,
                                            mode_t mode) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file.valid()) return SystemError("cannot open " + path.string());
  return file;
}

absl::StatusOr<Descriptor> Descriptor::Unnamed(const std::filesystem::path& folder) {
  std::string path = folder / "scratch-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file.valid()) return SystemError("cannot create a file in " + folder.string());
  unlink(path.c_str());
  return file;
}

absl::StatusOr<Descriptor> Descriptor::InMemory(const char* label) {
  Descriptor file(memfd_create(label, MFD_CLOEXEC));
  if (!file.valid()) return SystemError("cannot create a file in memory");
  return file;
}

absl::StatusOr<std::pair<Descriptor, Descriptor>> Descriptor::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("cannot create a pipe");
  return std::pair(Descriptor(ends[0]), Descriptor(ends[1]));
}

absl::StatusOr<std::pair<Descriptor, Descriptor>> Descriptor::SocketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) {
    return SystemError("cannot create a socket");
  }
  return std::pair(Descriptor(ends[0]), Descriptor(ends[1]));
}

absl::StatusOr<size_t> Descriptor::Read(std::string& out, size_t most) const {
  const size_t before = out.size();
  out.resize(before + most);
  const ssize_t count = TEMP_FAILURE_RETRY(read(number_, out.data() + before, most));
  out.resize(before + static_cast<size_t>(std::max<ssize_t>(count, 0)));
  if (count < 0) return SystemError("cannot read");
  return static_cast<size_t>(count);
}

absl::StatusOr<std::string> Descriptor::ReadToEnd() const {
  std::string bytes;
  while (true) {
    ASSIGN_OR_RETURN(const size_t count, Read(bytes, 16384));
    if (count == 0) return bytes;
  }
}

absl::Status Descriptor::Write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(number_, bytes.data(), bytes.size()));
    if (count < 0) return SystemError("cannot write");
    bytes.remove_prefix(static_cast<size_t>(count));
  }
  return absl::OkStatus();
}

bool Descriptor::Readable(int milliseconds) const {
  pollfd request{.fd = number_, .events = POLLIN};
  return poll(&request, 1, milliseconds) > 0;
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const Descriptor file, Descriptor::Open(path, O_RDONLY));
  return file.ReadToEnd();
}

}  // namespace headrace::internal
