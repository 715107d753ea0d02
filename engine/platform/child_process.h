#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "platform/status.h"

namespace headrace::internal {

struct Command {
  std::vector<std::string> arguments;  // The first is the program's path.
  std::filesystem::path directory;
  std::map<std::string, std::string> environment;  // On top of this process's.
  // The child's descriptor, and which of ours it is. Standard input is otherwise empty.
  std::map<int, int> descriptors;
};

struct Exit {
  int status = 0;
  int signal = 0;
  bool ok() const { return status == 0 && signal == 0; }
  // Such as "exited with status 3" or "was killed by SIGSEGV".
  std::string Describe() const;
};

// A child in a session of its own, so that a terminal's Ctrl-C reaches only its parent.
// Thread-safe. Destroying it kills the child and all that is left of its process group.
class ChildProcess {
 public:
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(const Command& command);
  explicit ChildProcess(pid_t pid) : pid_(pid) {}
  ~ChildProcess();

  pid_t pid() const { return pid_; }
  void Signal(int signal) const;
  // How it ended, if it does within `patience`.
  std::optional<Exit> Wait(std::chrono::milliseconds patience) const;
  Exit Wait() const;
  // Lets the child outlive this object.
  void Detach() { pid_ = 0; }

 private:
  std::optional<Exit> Check(int options) const;

  pid_t pid_;  // Not reaped before destruction, so the number cannot come to mean another.
};

}  // namespace headrace::internal
