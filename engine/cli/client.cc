#include "cli/client.h"

#include <unistd.h>

#include <atomic>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "fmt/format.h"
#include "grpc/support/log.h"
#include "grpcpp/create_channel.h"
#include "headrace/v1/member.grpc.pb.h"
#include "member/api/access.h"
#include "member/data/options.h"
#include "platform/periodic.h"
#include "platform/socket_address.h"
#include "protocol/rpc.h"

namespace headrace::internal {
namespace {

using Stub = v1::Member::Stub;

constexpr std::chrono::seconds kProbePeriod(3);
constexpr std::chrono::seconds kProbePatience(10);
// In a row, since this process may itself have been stopped during one.
constexpr int kSilences = 2;

v1::Name Named(const std::string& name) {
  v1::Name message;
  message.set_name(ValidUtf8(name));
  return message;
}

std::shared_ptr<grpc::ChannelCredentials> CredentialsFor(const Target& target) {
  if (target.address.empty() || (target.authority.empty() && IsLoopback(target.address))) {
    return grpc::InsecureChannelCredentials();
  }
  return grpc::SslCredentials(
      {.pem_root_certs = target.authority.empty() ? "" : OrThrow(ReadFile(target.authority))});
}

}  // namespace

class Client::Connection {
 public:
  Connection(Target target, std::stop_token interrupt)
      : target_(std::move(target)), interrupt_(std::move(interrupt)) {
    std::string uri;
    if (target_.address.empty()) {
      absl::StatusOr<SocketAddress> socket = SocketAddress::Of(target_.home / kSocketFile);
      if (absl::IsNotFound(socket.status())) OrThrow(Unreachable(""));
      socket_ = OrThrow(std::move(socket));
      uri = socket_.uri();
    } else {
      uri = "dns:///" + OrThrow(Endpoint::Parse(target_.address)).ToString();
    }
    channel_ = grpc::CreateCustomChannel(uri, CredentialsFor(target_), ChannelSettings());
    stub_ = v1::Member::NewStub(channel_);
  }

  template <typename Request, typename Reply>
  Reply Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Reply*),
             const Request& request) {
    Reply reply;
    Run([&](grpc::ClientContext& context) { return (*stub_.*method)(&context, request, &reply); });
    return reply;
  }

  template <typename Request, typename Message>
  void Read(std::unique_ptr<grpc::ClientReader<Message>> (Stub::*method)(grpc::ClientContext*,
                                                                         const Request&),
            const Request& request, const Take<Message>& take) {
    Run([&](grpc::ClientContext& context) {
      const auto stream = (*stub_.*method)(&context, request);
      for (Message message; stream->Read(&message);) {
        if (take(message)) continue;
        context.TryCancel();
        stream->Finish();
        return grpc::Status::OK;
      }
      return stream->Finish();
    });
  }

  template <typename Message, typename Reply>
  Reply Write(std::unique_ptr<grpc::ClientWriter<Message>> (Stub::*method)(grpc::ClientContext*,
                                                                           Reply*),
              const std::function<bool(Message&)>& next) {
    Reply reply;
    Run([&](grpc::ClientContext& context) {
      const auto stream = (*stub_.*method)(&context, &reply);
      for (Message message; next(message) && stream->Write(message);) message.Clear();
      stream->WritesDone();
      return stream->Finish();
    });
    return reply;
  }

 private:
  void Run(const std::function<grpc::Status(grpc::ClientContext&)>& call) {
    grpc::ClientContext context;
    if (!target_.address.empty()) context.AddMetadata("authorization", "Bearer " + target_.token);
    const std::stop_callback cancel(interrupt_, [&] { context.TryCancel(); });
    const auto start = std::chrono::steady_clock::now();
    std::atomic<int> silences = 0;
    std::stop_source finished;
    Periodic watchdog(kProbePeriod, [&] {
      silences = Answers(finished.get_token()) ? 0 : silences + 1;
      if (silences == kSilences) context.TryCancel();
    });
    const absl::Cleanup end_probe = [&] { finished.request_stop(); };
    const grpc::Status status = call(context);
    if (status.ok()) return;
    if (interrupt_.stop_requested()) OrThrow(absl::CancelledError("interrupted"));
    const std::string& message = status.error_message();
    // The socket of a frozen member still takes connections.
    const bool no_greeting = message.starts_with("failed to connect") && target_.address.empty() &&
                             std::chrono::steady_clock::now() - start > kProbePatience;
    if (no_greeting || (silences >= kSilences && status.error_code() == grpc::CANCELLED)) {
      OrThrow(absl::DeadlineExceededError(fmt::format(
          "the member {} does not answer: see whether its process is stopped, or its machine is "
          "overloaded or cut off. It may still carry out the command",
          target_.address.empty() ? "in " + target_.home.string() : "at " + target_.address)));
    }
    if (message.starts_with("failed to connect") || message.starts_with("DNS resolution")) {
      OrThrow(Unreachable(message));
    }
    if (status.error_code() == grpc::CANCELLED ||
        (status.error_code() == grpc::UNAVAILABLE &&
         channel_->GetState(false) != GRPC_CHANNEL_READY)) {
      OrThrow(absl::UnavailableError("the member has stopped, or the connection to it broke"));
    }
    OrThrow(FromRpc(status));
  }

  // A call may rightly take any time, so a second one asks what a member refuses at once.
  bool Answers(const std::stop_token& finished) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + kProbePatience);
    const std::stop_callback cancel(finished, [&] { context.TryCancel(); });
    v1::Count unused;
    const grpc::StatusCode code = stub_->MapSize(&context, v1::Name(), &unused).error_code();
    return code != grpc::DEADLINE_EXCEEDED && code != grpc::CANCELLED;
  }

  absl::Status Unreachable(const std::string& detail) const {
    return absl::UnavailableError(
        target_.address.empty()
            ? fmt::format("no member is running in {}: start one with `headrace start --detach`",
                          target_.home.string())
            : fmt::format(
                  "cannot reach a member at {}: check the address, its --listen and TLS ({})",
                  target_.address, detail.substr(detail.rfind(": ") + 2)));
  }

  Target target_;
  std::stop_token interrupt_;
  SocketAddress socket_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<Stub> stub_;
};

Client::Client(const Target& target, std::stop_token interrupt)
    : connection_(std::make_unique<Connection>(target, std::move(interrupt))) {}
Client::~Client() = default;

v1::Cluster Client::Describe() { return connection_->Call(&Stub::Describe, v1::Empty()); }
void Client::Stop() { connection_->Call(&Stub::Stop, v1::Empty()); }
std::string Client::OpenDashboard() {
  return connection_->Call(&Stub::OpenDashboard, v1::Empty()).name();
}

std::string Client::UploadBundle(const Descriptor& tar) {
  lseek(tar.number(), 0, SEEK_SET);
  const std::function next = [&](v1::Chunk& chunk) {
    return OrThrow(tar.Read(*chunk.mutable_data(), kChunkBytes)) > 0;
  };
  return connection_->Write(&Stub::UploadBundle, next).name();
}
v1::Job Client::Submit(const v1::JobSpec& spec) { return connection_->Call(&Stub::Submit, spec); }
v1::Jobs Client::ListJobs() { return connection_->Call(&Stub::ListJobs, v1::Empty()); }
v1::Job Client::GetJob(const std::string& job) {
  return connection_->Call(&Stub::GetJob, Named(job));
}
void Client::WatchJob(const std::string& job, const Take<v1::Job>& take) {
  connection_->Read(&Stub::WatchJob, Named(job), take);
}
v1::Job Client::Control(const std::string& job, v1::ControlRequest::Action action) {
  v1::ControlRequest request;
  request.set_job(ValidUtf8(job));
  request.set_action(action);
  return connection_->Call(&Stub::Control, request);
}
void Client::ReadLogs(const v1::LogsRequest& request, const Take<v1::Items>& take) {
  connection_->Read(&Stub::ReadLogs, request, take);
}
void Client::Profile(const v1::ProfileRequest& request, const Take<v1::Chunk>& take) {
  connection_->Read(&Stub::Profile, request, take);
}

v1::DeadLetterGroups Client::GroupDeadLetters(const std::string& job) {
  return connection_->Call(&Stub::GroupDeadLetters, Named(job));
}
void Client::ListDeadLetters(const v1::DeadLettersRequest& request,
                             const Take<v1::DeadLetters>& take) {
  connection_->Read(&Stub::ListDeadLetters, request, take);
}
v1::DeadLettersOutcome Client::ReplayDeadLetters(const v1::DeadLettersRequest& request) {
  return connection_->Call(&Stub::ReplayDeadLetters, request);
}
v1::DeadLettersOutcome Client::DiscardDeadLetters(const v1::DeadLettersRequest& request) {
  return connection_->Call(&Stub::DiscardDeadLetters, request);
}
v1::DeadLettersOutcome Client::AwaitReplay(const std::string& job) {
  return connection_->Call(&Stub::AwaitReplay, Named(job));
}

v1::Snapshot Client::SaveSnapshot(const v1::SnapshotRequest& request) {
  return connection_->Call(&Stub::SaveSnapshot, request);
}
v1::Snapshots Client::ListSnapshots() {
  return connection_->Call(&Stub::ListSnapshots, v1::Empty());
}
void Client::DeleteSnapshot(const std::string& name) {
  connection_->Call(&Stub::DeleteSnapshot, Named(name));
}
void Client::ExportSnapshot(const std::string& name, const Take<v1::SnapshotPart>& take) {
  connection_->Read(&Stub::ExportSnapshot, Named(name), take);
}
v1::Snapshot Client::ImportSnapshot(const std::function<bool(v1::SnapshotPart&)>& next) {
  return connection_->Write(&Stub::ImportSnapshot, next);
}

void Client::Publish(const v1::PublishRequest& request) {
  connection_->Call(&Stub::Publish, request);
}
void Client::Subscribe(const v1::SubscribeRequest& request, const Take<v1::Items>& take) {
  connection_->Read(&Stub::Subscribe, request, take);
}
v1::Names Client::ListTopics() { return connection_->Call(&Stub::ListTopics, v1::Empty()); }
void Client::DeleteTopic(const std::string& name) {
  connection_->Call(&Stub::DeleteTopic, Named(name));
}
void Client::MapPut(const v1::MapPutRequest& request) { connection_->Call(&Stub::MapPut, request); }
v1::MapValue Client::MapGet(const v1::MapGetRequest& request) {
  return connection_->Call(&Stub::MapGet, request);
}
uint64_t Client::MapSize(const std::string& name) {
  return connection_->Call(&Stub::MapSize, Named(name)).count();
}
v1::Names Client::ListMaps() { return connection_->Call(&Stub::ListMaps, v1::Empty()); }
void Client::DeleteMap(const std::string& name) {
  connection_->Call(&Stub::DeleteMap, Named(name));
}

void SilenceGrpc() {
  gpr_set_log_function([](gpr_log_func_args* /*message*/) {});
}

}  // namespace headrace::internal
