#include "member/member.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <utility>

#include "fmt/format.h"
#include "format/names.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "member/api/access.h"
#include "member/api/listener.h"
#include "member/api/services.h"
#include "member/dashboard/dashboard.h"
#include "member/data/client_data.h"
#include "member/jobs/janitor.h"
#include "platform/machine.h"
#include "platform/periodic.h"
#include "protocol/rpc.h"
#include "spdlog/spdlog.h"
#include "storage/kafka/kafka_store.h"
#include "storage/rocks/rocks_store.h"

namespace headrace::internal {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

absl::StatusOr<Descriptor> LockHome(const fs::path& home) {
  RETURN_IF_ERROR(Catching([&] {
    if (fs::create_directories(home)) fs::permissions(home, fs::perms::owner_all);
    for (const char* folder : {"store", "jobs"}) {
      fs::create_directory(home / folder);
      fs::permissions(home / folder, fs::perms::owner_all);
    }
  }));
  ASSIGN_OR_RETURN(Descriptor lock, Descriptor::Open(home / kLockFile, O_RDWR | O_CREAT, 0600));
  // One that was killed a moment ago may not be gone yet.
  for (int tries = 0; flock(lock.number(), LOCK_EX | LOCK_NB) != 0; ++tries) {
    if (tries == 20) {
      return absl::AlreadyExistsError(
          fmt::format("a member is already running in {}: stop it, or set another HEADRACE_HOME",
                      home.string()));
    }
    std::this_thread::sleep_for(25ms);
  }
  return lock;
}

// The host's name, and a few digits that tell this home from others on the host.
std::string DefaultName(const fs::path& home) {
  std::array<char, 65> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}-{:04x}", host.data(), fs::hash_value(home) & 0xffff);
}

absl::StatusOr<std::unique_ptr<Store>> OpenStore(const MemberOptions& options,
                                                 const std::stop_token& give_up) {
  if (options.kafka.empty()) {
    return OpenRocksStore(options.home / "store", options.name, options.retention, options.salvage);
  }
  return OpenKafkaStore({options.kafka, options.cluster, options.name, options.retention,
                         options.home / "mirror", options.kafka_record_bytes},
                        give_up);
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> CredentialsOf(
    const MemberOptions& options) {
  if (options.tls_key.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions tls;
  auto& pair = tls.pem_key_cert_pairs.emplace_back();
  ASSIGN_OR_RETURN(pair.private_key, ReadFile(options.tls_key));
  ASSIGN_OR_RETURN(pair.cert_chain, ReadFile(options.tls_certificate));
  return grpc::SslServerCredentials(tls);
}

class RunningMember final : public Member {
 public:
  RunningMember(Descriptor lock, MemberOptions options, std::unique_ptr<Store> store)
      : lock_(std::move(lock)), resources_{std::move(options), std::move(store)} {}

  ~RunningMember() override {
    supervisor_.Stop();
    resources_.store->Interrupt();
    housekeeping_.reset();
    dashboard_.reset();
    listeners_.clear();
    for (const auto& server : servers_) server->Shutdown(std::chrono::system_clock::now() + 50ms);
    front_.meter.Stop();
  }

  absl::Status Serve() {
    const MemberOptions& options = resources_.options;
    if (!options.temporary || !options.dashboard.empty()) front_.meter.Start();
    if (!options.dashboard.empty()) {
      ASSIGN_OR_RETURN(dashboard_, Dashboard::Start(front_));
    }
    PrepareGrpc();
    grpc::EnableDefaultHealthCheckService(true);
    if (!options.listen.empty()) {
      ASSIGN_OR_RETURN(const auto credentials, CredentialsOf(options));
      ASSIGN_OR_RETURN(auto port, Listener::OnPort(options.listen));
      RETURN_IF_ERROR(Listen(std::move(port), credentials,
                             {NewMemberService(front_, options.token)},
                             static_cast<int>(kMaxItemBytes + (size_t{16} << 20))));
    }
    ASSIGN_OR_RETURN(auto socket, Listener::OnSocket(options.home / kSocketFile));
    RETURN_IF_ERROR(
        Listen(std::move(socket), grpc::InsecureServerCredentials(),
               {NewMemberService(front_, ""), NewJobHostService(resources_, supervisor_)}, -1));
    supervisor_.Start();
    housekeeping_.emplace(1s, [this] { KeepHouse(); });
    return absl::OkStatus();
  }

  std::string dashboard_url() const override { return front_.dashboard_url; }

 private:
  absl::Status Listen(std::unique_ptr<Listener> listener,
                      const std::shared_ptr<grpc::ServerCredentials>& credentials,
                      const std::vector<std::shared_ptr<grpc::Service>>& services,
                      int max_request_bytes) {
    grpc::ServerBuilder builder;
    using Acceptor = grpc::experimental::ExternalConnectionAcceptor;
    const std::shared_ptr<Acceptor> acceptor = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials);
    builder.SetMaxReceiveMessageSize(max_request_bytes);
    // Otherwise gRPC starts and ends a thread for most calls.
    builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 8);
    for (const auto& service : services)
      builder.RegisterService(services_.emplace_back(service).get());
    std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
    if (!server)
      return absl::InvalidArgumentError("cannot listen with this --tls-cert and --tls-key");
    servers_.push_back(std::move(server));
    listener->Start([acceptor](int listening, Descriptor connection) {
      Acceptor::NewConnectionParameters parameters{listening, connection.Release()};
      acceptor->HandleNewConnection(&parameters);
    });
    listeners_.push_back(std::move(listener));
    return absl::OkStatus();
  }

  void KeepHouse() {
    malloc_trim(0);  // Bundles and snapshots pass through, and glibc would keep their memory.
    absl::Status status = resources_.maps.Compact();
    if (++rounds_ % 3 == 0) {
      resources_.store->Maintain();
      status.Update(Sweep(resources_, supervisor_));
    }
    if (!status.ok() && status != last_trouble_) {
      spdlog::warn("housekeeping will try again: {}", MessageOf(status));
      last_trouble_ = status;
    }
  }

  Descriptor lock_;
  Resources resources_;
  Supervisor supervisor_{resources_};
  Front front_{resources_, supervisor_};

  std::vector<std::shared_ptr<grpc::Service>> services_;
  std::vector<std::unique_ptr<grpc::Server>> servers_;
  std::vector<std::unique_ptr<Listener>> listeners_;
  std::unique_ptr<Dashboard> dashboard_;
  uint64_t rounds_ = 0;
  absl::Status last_trouble_;
  std::optional<Periodic> housekeeping_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Member>> Member::Start(MemberOptions options,
                                                      const std::stop_token& give_up) {
  options.home = fs::absolute(options.home).lexically_normal();
  if (options.name.empty()) options.name = DefaultName(options.home);
  RETURN_IF_ERROR(CheckName("member", options.name));
  RETURN_IF_ERROR(CheckExposure(options));
  ASSIGN_OR_RETURN(Descriptor lock, LockHome(options.home));
  ASSIGN_OR_RETURN(std::unique_ptr<Store> store, OpenStore(options, give_up));
  auto member =
      std::make_unique<RunningMember>(std::move(lock), std::move(options), std::move(store));
  RETURN_IF_ERROR(member->Serve());
  return member;
}

}  // namespace headrace::internal
