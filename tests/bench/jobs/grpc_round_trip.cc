// Prints the median nanoseconds of an empty message there and back, on a stream to another process.

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <vector>

#include "grpcpp/create_channel_posix.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "grpcpp/server_posix.h"
#include "headrace/v1/worker.grpc.pb.h"
#include "protocol/rpc.h"

namespace {

using namespace headrace::v1;

struct Echo final : Worker::Service {
  grpc::Status Run(grpc::ServerContext* /*context*/,
                   grpc::ServerReaderWriter<WorkerReply, WorkerRequest>* stream) override {
    for (WorkerRequest request; stream->Read(&request);) stream->Write({});
    _exit(0);
  }
};

}  // namespace

int main() {
  std::array<int, 2> sockets{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets.data()) != 0) return 1;
  const bool serves = fork() == 0;
  close(sockets[serves ? 0 : 1]);
  headrace::internal::PrepareGrpc();
  if (serves) {
    Echo echo;
    const auto server = grpc::ServerBuilder().RegisterService(&echo).BuildAndStart();
    grpc::AddInsecureChannelFromFd(server.get(), sockets[1]);
    server->Wait();
  }
  const auto stub = Worker::NewStub(grpc::CreateInsecureChannelFromFd("echo", sockets[0]));
  grpc::ClientContext context;
  const auto stream = stub->Run(&context);
  std::vector<std::chrono::nanoseconds> times(20'000);
  for (auto& time : times) {
    const auto start = std::chrono::steady_clock::now();
    if (WorkerReply reply; !stream->Write({}) || !stream->Read(&reply)) return 1;
    time = std::chrono::steady_clock::now() - start;
  }
  std::ranges::sort(times);
  std::cout << times[times.size() / 2].count() << '\n';
  stream->WritesDone();
  stream->Finish();
  wait(nullptr);
}
