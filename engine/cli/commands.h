// What each command does. main.cc declares their flags. They throw StatusError or Exiting.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/client.h"
#include "member/data/options.h"

namespace headrace::internal {

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitInterrupted = 130;

// Ends the program with this status. All that there is to say has been printed.
struct Exiting {
  int status = 0;
};

// ---- Members ----

struct StartRequest {
  MemberOptions member;
  bool detach = false;
  bool log_json = false;
  std::vector<std::string> command_line;  // For the detached process.
};
void Start(StartRequest request);
void Stop(const Target& target);
void ShowDashboard(const Target& target);
void ShowCluster(Client& client, bool json);

// ---- Jobs ----

struct JobRequest {
  std::vector<std::string> command;  // JOB and its arguments.
  v1::JobSpec spec;                  // What the flags set.
  std::string replaces;
};
void Demo();
void Run(const JobRequest& request, bool json);
void Submit(const Target& target, const JobRequest& request, bool wait);
void ListJobs(Client& client, bool all, bool json);
void ShowStatus(Client& client, const std::string& job, bool json);
void ShowLogs(Client& client, const std::string& job, bool follow);
void Control(Client& client, const std::string& job, v1::ControlRequest::Action action);
void Compare(Client& client, const std::string& first, const std::string& second,
             const std::string& topic, bool json);
void Profile(Client& client, const v1::ProfileRequest& request);

// ---- Dead letters ----

void ShowDeadLetters(Client& client, const std::string& job, bool json);
void ListDeadLetters(Client& client, const v1::DeadLettersRequest& request, bool json);
void TakeDeadLetters(Client& client, const v1::DeadLettersRequest& request, bool discard,
                     bool json);
// For `submit --replay`.
void ReportReplay(Client& client, const std::string& job);

// ---- Snapshots ----

void SaveSnapshot(Client& client, const std::string& job, const std::string& name, bool cancel);
void ListSnapshots(Client& client, bool json);
void ExportSnapshot(Client& client, const std::string& name, const std::filesystem::path& file);
void ImportSnapshot(Client& client, const std::filesystem::path& file, const std::string& name);

// ---- Topics and maps ----

void Publish(Client& client, const std::string& topic);
void Subscribe(Client& client, const v1::SubscribeRequest& request, std::optional<uint64_t> count,
               bool json);
void MapPut(Client& client, const std::string& map, const std::string& key,
            const std::string& value);
void MapGet(Client& client, const std::string& map, const std::string& key);
void MapLoad(Client& client, const std::string& map);
void PrintNames(const v1::Names& names, bool json);

// ---- Projects ----

void NewProject(const std::filesystem::path& folder);

}  // namespace headrace::internal
