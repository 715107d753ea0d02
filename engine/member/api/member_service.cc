#include <utility>

#include "headrace/v1/member.grpc.pb.h"
#include "member/api/access.h"
#include "member/api/services.h"
#include "member/data/blob.h"
#include "member/data/bundles.h"
#include "member/data/client_data.h"
#include "member/data/dead_letters.h"
#include "member/data/snapshot_store.h"
#include "member/jobs/letter_taker.h"
#include "member/jobs/profile.h"
#include "member/jobs/save_snapshot.h"
#include "protocol/rpc.h"

namespace headrace::internal {
namespace {

using grpc::ServerContext;
using grpc::ServerReader;
using grpc::ServerWriter;
using Status = grpc::Status;

class MemberService final : public v1::Member::Service {
 public:
  MemberService(Front& front, std::string token)
      : front_(front),
        resources_(front.resources),
        store_(*resources_.store),
        token_(std::move(token)) {}

  Status Describe(ServerContext* context, const v1::Empty* /*request*/,
                  v1::Cluster* reply) override {
    return Answer(context, reply, [&] { return front_.Describe(); });
  }
  Status Stop(ServerContext* context, const v1::Empty* /*request*/, v1::Empty* /*reply*/) override {
    return Serve(context, [&] {
      front_.supervisor.Stop();
      resources_.options.on_stop();
      return absl::OkStatus();
    });
  }
  Status OpenDashboard(ServerContext* context, const v1::Empty* /*request*/,
                       v1::Name* reply) override {
    return Serve(context, [&] {
      reply->set_name(front_.acting_dashboard_url);
      return reply->name().empty()
                 ? absl::FailedPreconditionError("the member was started with --dashboard off")
                 : absl::OkStatus();
    });
  }

  Status UploadBundle(ServerContext* context, ServerReader<v1::Chunk>* stream,
                      v1::Name* reply) override {
    return Answer(context, reply->mutable_name(), [&] {
      return SaveBundle(store_, resources_.options.home, !resources_.options.temporary,
                        [&](std::string& piece) {
                          v1::Chunk chunk;
                          const bool more = stream->Read(&chunk);
                          piece = std::move(*chunk.mutable_data());
                          return more;
                        });
    });
  }
  Status Submit(ServerContext* context, const v1::JobSpec* request, v1::Job* reply) override {
    return Answer(context, reply, [&] { return front_.control.Submit(*request); });
  }
  Status ListJobs(ServerContext* context, const v1::Empty* /*request*/, v1::Jobs* reply) override {
    return Serve(context, [&] {
      RETURN_IF_ERROR(store_.Refresh());
      front_.meter.Refresh();
      *reply = front_.control.List();
      return absl::OkStatus();
    });
  }
  Status GetJob(ServerContext* context, const v1::Name* request, v1::Job* reply) override {
    return Answer(context, reply, [&] {
      front_.meter.Refresh();
      return FreshJob(request->name());
    });
  }
  Status WatchJob(ServerContext* context, const v1::Name* request,
                  ServerWriter<v1::Job>* stream) override {
    return Serve(context, [&] {
      ASSIGN_OR_RETURN(v1::Job job, FreshJob(request->name()));
      for (uint64_t seen = 0; stream->Write(job);) {
        store_.changes().Wait(seen, Duration(250));
        ASSIGN_OR_RETURN(job, front_.control.Get(job.id()));
      }
      return absl::OkStatus();
    });
  }
  Status Control(ServerContext* context, const v1::ControlRequest* request,
                 v1::Job* reply) override {
    return Answer(context, reply,
                  [&] { return front_.control.Control(request->job(), request->action()); });
  }
  Status ReadLogs(ServerContext* context, const v1::LogsRequest* request,
                  ServerWriter<v1::Items>* stream) override {
    return Serve(context, [&] { return ReadOutput(resources_, *request, To(context, stream)); });
  }
  Status Profile(ServerContext* context, const v1::ProfileRequest* request,
                 ServerWriter<v1::Chunk>* stream) override {
    return Serve(context, [&] {
      ASSIGN_OR_RETURN(const v1::Job job, FreshJob(request->job()));
      ASSIGN_OR_RETURN(const std::string report,
                       ProfileWorkers(job, resources_.options.name, *request,
                                      [=] { return context->IsCancelled(); }));
      v1::Chunk chunk;
      for (size_t at = 0; at < report.size(); at += kChunkBytes) {
        chunk.set_data(report.substr(at, kChunkBytes));
        stream->Write(chunk);
      }
      return absl::OkStatus();
    });
  }

  Status GroupDeadLetters(ServerContext* context, const v1::Name* request,
                          v1::DeadLetterGroups* reply) override {
    return Answer(context, reply, [&]() -> absl::StatusOr<v1::DeadLetterGroups> {
      RETURN_IF_ERROR(store_.Refresh());
      ASSIGN_OR_RETURN(const JobRecord job, resources_.catalog.Find(request->name()));
      return internal::GroupDeadLetters(store_, job);
    });
  }
  Status ListDeadLetters(ServerContext* context, const v1::DeadLettersRequest* request,
                         ServerWriter<v1::DeadLetters>* stream) override {
    return Serve(context, [&] {
      RETURN_IF_ERROR(store_.Refresh());
      ASSIGN_OR_RETURN(const JobRecord job, resources_.catalog.Find(request->job()));
      return internal::ListDeadLetters(store_, job, *request,
                                       [=](const auto& some) { return stream->Write(some); });
    });
  }
  Status ReplayDeadLetters(ServerContext* context, const v1::DeadLettersRequest* request,
                           v1::DeadLettersOutcome* reply) override {
    return Answer(context, reply,
                  [&] { return TakerFor(context).Take(*request, /*discard=*/false); });
  }
  Status DiscardDeadLetters(ServerContext* context, const v1::DeadLettersRequest* request,
                            v1::DeadLettersOutcome* reply) override {
    return Answer(context, reply,
                  [&] { return TakerFor(context).Take(*request, /*discard=*/true); });
  }
  Status AwaitReplay(ServerContext* context, const v1::Name* request,
                     v1::DeadLettersOutcome* reply) override {
    return Answer(context, reply, [&] { return TakerFor(context).AwaitFirst(request->name()); });
  }

  Status SaveSnapshot(ServerContext* context, const v1::SnapshotRequest* request,
                      v1::Snapshot* reply) override {
    return Answer(context, reply,
                  [&] { return internal::SaveSnapshot(resources_, front_.control, *request); });
  }
  Status ListSnapshots(ServerContext* context, const v1::Empty* /*request*/,
                       v1::Snapshots* reply) override {
    return Serve(context, [&] {
      RETURN_IF_ERROR(store_.Refresh());
      *reply = internal::ListSnapshots(store_);
      return absl::OkStatus();
    });
  }
  Status DeleteSnapshot(ServerContext* context, const v1::Name* request,
                        v1::Empty* /*reply*/) override {
    return Serve(context, [&] { return internal::DeleteSnapshot(store_, request->name()); });
  }
  Status ExportSnapshot(ServerContext* context, const v1::Name* request,
                        ServerWriter<v1::SnapshotPart>* stream) override {
    return Serve(context, [&] {
      ASSIGN_OR_RETURN(const v1::StoredSnapshot stored, FindSnapshot(store_, request->name()));
      v1::SnapshotPart first;
      *first.mutable_snapshot() = stored.snapshot();
      stream->Write(first);
      return ReadBlob(store_, stored.blob(), [&](std::string_view state) {
        v1::SnapshotPart part;
        part.set_state(state.data(), state.size());
        return stream->Write(part) ? absl::OkStatus() : absl::CancelledError("the client hung up");
      });
    });
  }
  Status ImportSnapshot(ServerContext* context, ServerReader<v1::SnapshotPart>* stream,
                        v1::Snapshot* reply) override {
    return Answer(context, reply, [&] {
      return internal::ImportSnapshot(store_,
                                      [&](v1::SnapshotPart& part) { return stream->Read(&part); });
    });
  }

  Status Publish(ServerContext* context, const v1::PublishRequest* request,
                 v1::Empty* /*reply*/) override {
    return Serve(context, [&] { return internal::Publish(resources_, *request); });
  }
  Status MapPut(ServerContext* context, const v1::MapPutRequest* request,
                v1::Empty* /*reply*/) override {
    return Serve(context, [&] { return internal::MapPut(resources_, *request); });
  }
  Status Subscribe(ServerContext* context, const v1::SubscribeRequest* request,
                   ServerWriter<v1::Items>* stream) override {
    return Serve(context,
                 [&] { return internal::Subscribe(resources_, *request, To(context, stream)); });
  }
  Status MapGet(ServerContext* context, const v1::MapGetRequest* request,
                v1::MapValue* reply) override {
    return Answer(context, reply, [&] { return internal::MapGet(resources_, *request); });
  }
  Status MapSize(ServerContext* context, const v1::Name* request, v1::Count* reply) override {
    return Answer(context, reply, [&] { return internal::MapSize(resources_, request->name()); });
  }
  Status ListTopics(ServerContext* context, const v1::Empty* /*request*/,
                    v1::Names* reply) override {
    return Answer(context, reply, [&] { return front_.Topics(); });
  }
  Status ListMaps(ServerContext* context, const v1::Empty* /*request*/, v1::Names* reply) override {
    return Answer(context, reply, [&] { return internal::ListMaps(resources_); });
  }
  Status DeleteTopic(ServerContext* context, const v1::Name* request,
                     v1::Empty* /*reply*/) override {
    return Serve(context, [&] { return internal::DeleteTopic(resources_, request->name()); });
  }
  Status DeleteMap(ServerContext* context, const v1::Name* request, v1::Empty* /*reply*/) override {
    return Serve(context, [&] { return internal::DeleteMap(resources_, request->name()); });
  }

 private:
  // Every call goes through here.
  Status Serve(ServerContext* context, const std::function<absl::Status()>& serve) const {
    const auto header = context->client_metadata().find("authorization");
    if (!token_.empty() &&
        (header == context->client_metadata().end() ||
         !IsAuthorized({header->second.data(), header->second.size()}, token_))) {
      return {grpc::UNAUTHENTICATED, "the token is missing or wrong: give it with --token-file"};
    }
    return ToRpc(serve());
  }

  template <typename Reply, typename Function>
  Status Answer(ServerContext* context, Reply* reply, Function function) const {
    return Serve(context, [&] {
      ASSIGN_OR_RETURN(*reply, function());
      return absl::OkStatus();
    });
  }

  LetterTaker TakerFor(ServerContext* context) {
    return {resources_, front_.supervisor, front_.control, [=] { return context->IsCancelled(); }};
  }

  static Subscriber To(ServerContext* context, ServerWriter<v1::Items>* stream) {
    return {[=](const v1::Items& items) { stream->Write(items); },
            [=] { return context->IsCancelled(); }};
  }

  absl::StatusOr<v1::Job> FreshJob(const std::string& name) {
    RETURN_IF_ERROR(store_.Refresh());
    return front_.control.Get(name);
  }

  Front& front_;
  Resources& resources_;
  Store& store_;
  std::string token_;
};

}  // namespace

std::shared_ptr<grpc::Service> NewMemberService(Front& front, std::string token) {
  return std::make_shared<MemberService>(front, std::move(token));
}

}  // namespace headrace::internal
