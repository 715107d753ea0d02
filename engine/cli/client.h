// The member's API as plain calls. The only file of the command line that speaks gRPC.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "headrace/v1/member.pb.h"
#include "platform/descriptor.h"

namespace headrace::internal {

struct Target {
  std::filesystem::path home;
  std::string address;  // HOST:PORT. If empty, the socket in `home`.
  std::string token;
  std::filesystem::path authority;  // PEM certificates to trust, in place of the system's.
};

// Methods throw StatusError. A stream ends early when `take` returns false.
class Client {
 public:
  template <typename Message>
  using Take = std::function<bool(const Message&)>;

  // Calls are cancelled once `interrupt` is requested.
  explicit Client(const Target& target, std::stop_token interrupt = {});
  ~Client();

  v1::Cluster Describe();
  void Stop();
  std::string OpenDashboard();

  std::string UploadBundle(const Descriptor& tar);
  v1::Job Submit(const v1::JobSpec& spec);
  v1::Jobs ListJobs();
  v1::Job GetJob(const std::string& job);
  void WatchJob(const std::string& job, const Take<v1::Job>& take);
  v1::Job Control(const std::string& job, v1::ControlRequest::Action action);
  void ReadLogs(const v1::LogsRequest& request, const Take<v1::Items>& take);
  void Profile(const v1::ProfileRequest& request, const Take<v1::Chunk>& take);

  v1::DeadLetterGroups GroupDeadLetters(const std::string& job);
  void ListDeadLetters(const v1::DeadLettersRequest& request, const Take<v1::DeadLetters>& take);
  v1::DeadLettersOutcome ReplayDeadLetters(const v1::DeadLettersRequest& request);
  v1::DeadLettersOutcome DiscardDeadLetters(const v1::DeadLettersRequest& request);
  v1::DeadLettersOutcome AwaitReplay(const std::string& job);

  v1::Snapshot SaveSnapshot(const v1::SnapshotRequest& request);
  v1::Snapshots ListSnapshots();
  void DeleteSnapshot(const std::string& name);
  void ExportSnapshot(const std::string& name, const Take<v1::SnapshotPart>& take);
  // `next` sets the next part, or returns false at the end.
  v1::Snapshot ImportSnapshot(const std::function<bool(v1::SnapshotPart&)>& next);

  void Publish(const v1::PublishRequest& request);
  void Subscribe(const v1::SubscribeRequest& request, const Take<v1::Items>& take);
  v1::Names ListTopics();
  void DeleteTopic(const std::string& name);
  void MapPut(const v1::MapPutRequest& request);
  v1::MapValue MapGet(const v1::MapGetRequest& request);
  uint64_t MapSize(const std::string& name);
  v1::Names ListMaps();
  void DeleteMap(const std::string& name);

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

// gRPC's own messages are of no use to people who get our errors.
void SilenceGrpc();

}  // namespace headrace::internal
