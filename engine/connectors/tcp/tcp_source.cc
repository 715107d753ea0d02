#include <netdb.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <stdexcept>

#include "connectors/file/line_buffer.h"
#include "fmt/format.h"
#include "headrace/sources.h"

namespace headrace {
namespace internal {
namespace {

Descriptor Connect(const std::string& host, uint16_t port) {
  const std::string action = fmt::format("cannot connect to {}:{}", host, port);
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found)) {
    throw std::runtime_error(fmt::format("{}: {}", action, gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, freeaddrinfo);
  absl::Status failure;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    Descriptor connection(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval patience{.tv_sec = 10};
    setsockopt(connection.number(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    if (connect(connection.number(), address->ai_addr, address->ai_addrlen) == 0) return connection;
    if (errno == EINPROGRESS) errno = ETIMEDOUT;  // That is how connect tells of the timeout.
    failure = SystemError(action);
  }
  throw std::runtime_error(MessageOf(failure));
}

class TcpReader final : public SourceReader<std::string> {
 public:
  TcpReader(Split& split, Descriptor connection)
      : split_(split), connection_(std::move(connection)) {}

  ReadState Read(std::vector<std::string>& out, size_t max_items) override {
    for (size_t taken = 0; taken < max_items;) {
      if (const std::optional<std::string_view> line = buffer_.Next(closed_)) {
        ++taken;
        try {
          buffer_.CheckUtf8(*line);
          out.emplace_back(*line);
        } catch (const std::invalid_argument& error) {
          split_.Reject(*line, error.what());
        }
      } else if (closed_) {
        return ReadState::kEnd;
      } else if (connection_.Readable(0)) {
        closed_ = !buffer_.Fill(connection_);
      } else {
        split_.WakeAt(split_.Now() + kPollPeriod);
        return ReadState::kWaiting;
      }
    }
    return ReadState::kMore;
  }

  std::string Position() const override { return {}; }

 private:
  static constexpr Duration kPollPeriod{20};

  Split& split_;
  Descriptor connection_;
  LineBuffer buffer_;
  bool closed_ = false;
};

}  // namespace
}  // namespace internal

Source<std::string> sources::TcpLines(const std::string& host, uint16_t port) {
  return {.name = "tcp-lines", .open = [=](Split& split) {
            return std::make_unique<internal::TcpReader>(split, internal::Connect(host, port));
          }};
}

}  // namespace headrace
