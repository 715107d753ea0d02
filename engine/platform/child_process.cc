#include "platform/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "fmt/format.h"
#include "platform/descriptor.h"

namespace headrace::internal {
namespace {

std::vector<std::string> EnvironmentWith(const std::map<std::string, std::string>& settings) {
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!settings.contains(std::string(*entry, std::strcspn(*entry, "="))))
      all.emplace_back(*entry);
  }
  for (const auto& [name, value] : settings) all.push_back(fmt::format("{}={}", name, value));
  return all;
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

std::string Exit::Describe() const {
  if (signal == 0) return fmt::format("exited with status {}", status);
  const char* name = sigabbrev_np(signal);
  return name == nullptr ? fmt::format("was killed by signal {}", signal)
                         : fmt::format("was killed by SIG{} ({})", name, sigdescr_np(signal));
}

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(const Command& command) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };

  // Copies above every target, so that placing one cannot overwrite another.
  constexpr int kAboveTargets = 16;
  std::vector<Descriptor> copies;
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const auto& [target, source] : command.descriptors) {
    copies.emplace_back(fcntl(source, F_DUPFD_CLOEXEC, kAboveTargets));
    if (!copies.back().valid()) return SystemError("cannot pass a descriptor to a child");
    posix_spawn_file_actions_adddup2(&actions, copies.back().number(), target);
  }
  const int last = command.descriptors.empty() ? 0 : command.descriptors.rbegin()->first;
  posix_spawn_file_actions_addclosefrom_np(&actions, std::max(last, STDERR_FILENO) + 1);
  if (!command.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());
  }

  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = EnvironmentWith(command.environment);
  pid_t pid = 0;
  errno = posix_spawn(&pid, arguments.at(0).c_str(), &actions, &attributes,
                      Pointers(arguments).data(), Pointers(environment).data());
  if (errno != 0) return SystemError("cannot start " + arguments[0]);
  return std::make_unique<ChildProcess>(pid);
}

ChildProcess::~ChildProcess() {
  if (pid_ == 0) return;
  killpg(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

void ChildProcess::Signal(int signal) const { kill(pid_, signal); }

std::optional<Exit> ChildProcess::Check(int options) const {
  siginfo_t info{};
  TEMP_FAILURE_RETRY(waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOWAIT | options));
  if (info.si_pid == 0) return std::nullopt;
  return info.si_code == CLD_EXITED ? Exit{.status = info.si_status}
                                    : Exit{.signal = info.si_status};
}

std::optional<Exit> ChildProcess::Wait(std::chrono::milliseconds patience) const {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (true) {
    const std::optional<Exit> exit = Check(WNOHANG);
    if (exit || std::chrono::steady_clock::now() >= deadline) return exit;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

Exit ChildProcess::Wait() const { return Check(0).value_or(Exit{.status = -1}); }

}  // namespace headrace::internal
