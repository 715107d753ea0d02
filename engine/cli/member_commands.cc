#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <latch>
#include <map>
#include <thread>

#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/logging.h"
#include "cli/output.h"
#include "fmt/format.h"
#include "member/api/json.h"
#include "member/member.h"
#include "platform/child_process.h"
#include "platform/machine.h"
#include "platform/text.h"
#include "spdlog/spdlog.h"

namespace headrace::internal {
namespace {

// Set for a detached member. It writes to this descriptor once it serves.
constexpr const char* kDetachedVariable = "HEADRACE_DETACHED";
constexpr int kReadyDescriptor = 3;

void Detach(const std::vector<std::string>& command_line) {
  const std::stop_source interrupt = CatchInterrupts();
  auto ready = OrThrow(Descriptor::Pipe());
  Command command{.arguments = command_line,
                  .environment = {{kDetachedVariable, "1"}},
                  .descriptors = {{kReadyDescriptor, ready.second.number()}}};
  command.arguments[0] = ExecutablePath();
  const auto member = OrThrow(ChildProcess::Start(command));
  ready.second = {};
  const std::stop_callback pass_on(interrupt.get_token(), [&] { member->Signal(SIGTERM); });
  if (OrThrow(ready.first.ReadToEnd()).empty()) {
    const Exit exit = member->Wait();
    if (exit.signal != 0) throw std::runtime_error("the member " + exit.Describe());
    throw Exiting{exit.status == kExitUsage ? kExitUsage : kExitFailure};
  }
  member->Detach();
}

// Lets go of the terminal, or of the pipes of whoever waits for `start --detach`.
void FinishDetaching(const std::filesystem::path& log, bool json) {
  const Descriptor file = OrThrow(Descriptor::Open(log, O_WRONLY | O_CREAT | O_APPEND, 0600));
  LogToFile(log, json);
  dup2(file.number(), STDOUT_FILENO);
  dup2(file.number(), STDERR_FILENO);
  OrThrow(Descriptor(kReadyDescriptor).Write("ready"));
}

// Each job, slot and subscriber takes a few.
void AllowMoreDescriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void Start(StartRequest request) {
  const bool detached = !EnvironmentVariable(kDetachedVariable).empty();
  if (request.detach && !detached) {
    Detach(request.command_line);
    return;
  }
  unsetenv(kDetachedVariable);
  unsetenv("HEADRACE_TOKEN");  // Jobs inherit the environment.

  const std::stop_source interrupt = CatchInterrupts();
  AllowMoreDescriptors();
  LogToStderr(request.log_json);
  request.member.on_stop = [interrupt] { interrupt.request_stop(); };
  auto member = OrThrow(Member::Start(request.member, interrupt.get_token()));
  spdlog::info("The member serves in {}", request.member.home.string());
  if (!member->dashboard_url().empty()) spdlog::info("Dashboard: {}", member->dashboard_url());
  if (detached) {
    FinishDetaching(request.member.home / "member.log", request.log_json);
    spdlog::info("The member has started");
  }

  std::latch stopping(1);
  const std::stop_callback on_interrupt(interrupt.get_token(), [&] { stopping.count_down(); });
  stopping.wait();
  member.reset();
  spdlog::info("The member has stopped");
}

void Stop(const Target& target) {
  Client client(target);
  client.Stop();
  if (!target.address.empty()) return;
  const Descriptor lock = OrThrow(Descriptor::Open(target.home / kLockFile, O_RDONLY));
  for (int tries = 1; flock(lock.number(), LOCK_SH | LOCK_NB) != 0; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    if (tries % 1000 != 0) continue;
    const absl::Status answer = Catching([&] { client.ListSnapshots(); });
    if (absl::IsDeadlineExceeded(answer)) OrThrow(answer);
  }
}

void ShowDashboard(const Target& target) {
  std::string address = Client(target).OpenDashboard();
  // No certificate names the address that stands for all.
  for (const std::string_view all : {"//0.0.0.0:", "//[::]:"}) {
    const size_t at = address.find(all);
    if (at == std::string::npos) continue;
    address.replace(
        at + 2, all.size() - 3,
        target.address.empty() ? "localhost" : target.address.substr(0, target.address.rfind(':')));
  }
  Print(address + "\n");
}

void ShowCluster(Client& client, bool json) {
  const v1::Cluster cluster = client.Describe();
  const v1::Jobs jobs = client.ListJobs();
  std::map<std::string, std::vector<std::string>> held;
  std::vector<std::string> objects;
  for (const v1::Job& job : jobs.jobs()) {
    if (job.status() > v1::Job::RUNNING) continue;
    std::vector<std::string> holders;
    for (const v1::JobStats& part : job.parts()) {
      std::vector<uint32_t> slots(part.slots().begin(), part.slots().end());
      while (cluster.store() == "embedded" && slots.size() < job.slots())
        slots.push_back(slots.size());
      held[part.member()].push_back(fmt::format("{} [{}]", job.name(), fmt::join(slots, " ")));
      holders.push_back(fmt::format("{}:[{}]", QuoteJson(part.member()), fmt::join(slots, ",")));
    }
    objects.push_back(fmt::format(R"({{"id":"{}","name":"{}","slots":{{{}}}}})", job.id(),
                                  job.name(), fmt::join(holders, ",")));
  }
  if (json) {
    std::string object = ToJson(cluster);
    object.insert(object.size() - 1, fmt::format(R"(,"jobs":[{}])", fmt::join(objects, ",")));
    Print(object + "\n");
    return;
  }
  Table table = {{"MEMBER", "SLOTS"}};
  for (const std::string& member : cluster.members()) {
    table.push_back({member + (member == cluster.member() ? " (this)" : ""),
                     fmt::to_string(fmt::join(held[member], ", "))});
  }
  Print(fmt::format("Headrace {}, store: {}\n", cluster.version(), cluster.store()));
  if (!cluster.dashboard_url().empty()) Print("Dashboard: " + cluster.dashboard_url() + "\n");
  Print("\n" + FormatTable(table));
}

}  // namespace headrace::internal
