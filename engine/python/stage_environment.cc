#include "python/stage_environment.h"

#include <unistd.h>

#include "fmt/format.h"
#include "platform/machine.h"

namespace headrace::internal {

namespace fs = std::filesystem;

absl::StatusOr<std::unique_ptr<StageEnvironment>> StageEnvironment::Start(
    const PythonFunction& function, const fs::path& directory) {
  constexpr int kAnswer = 3;
  ASSIGN_OR_RETURN(auto orders, Descriptor::Pipe());
  ASSIGN_OR_RETURN(auto answer, Descriptor::Pipe());
  auto environment = std::make_unique<StageEnvironment>();
  ASSIGN_OR_RETURN(environment->keeper_,
                   ChildProcess::Start({.arguments = {LibexecDirectory() / "headrace-stage"},
                                        .directory = directory,
                                        .environment = function.environment,
                                        .descriptors = {{STDIN_FILENO, orders.first.number()},
                                                        {kAnswer, answer.second.number()}}}));
  environment->orders_ = std::move(orders.second);
  environment->answer_ = std::move(answer.first);
  return environment;
}

StageEnvironment::~StageEnvironment() {
  orders_ = {};
  if (keeper_) keeper_->Wait();
}

absl::StatusOr<fs::path> StageEnvironment::AwaitReady() const {
  ASSIGN_OR_RETURN(const std::string answer, answer_.ReadToEnd());
  if (answer.starts_with('+')) return answer.substr(1);
  return absl::AbortedError(answer.empty() ? "the stage's set-up was interrupted"
                                           : answer.substr(1));
}

void StageEnvironment::Interrupt() const { orders_.Write("interrupt\n").IgnoreError(); }

void StageEnvironment::Track(pid_t group, bool alive) const {
  orders_.Write(fmt::format("{} {}\n", alive ? "track" : "forget", group)).IgnoreError();
}

absl::StatusOr<fs::path> LocateFiles(const PythonFunction& function) {
  const bool one_file = !function.handler_file.empty();
  if (function.base_dir.empty() != one_file || function.module.empty() != one_file) {
    return absl::InvalidArgumentError(
        "a Python stage needs either a handler file, or a base folder and a module");
  }
  if (function.max_batch == 0) return absl::InvalidArgumentError("max_batch must be at least 1");
  const fs::path& given = one_file ? function.handler_file : function.base_dir;
  for (const fs::path& path : {ExecutablePath().parent_path() / given, fs::absolute(given)}) {
    std::error_code absent;
    if (one_file ? fs::is_regular_file(path, absent) : fs::is_directory(path, absent)) return path;
  }
  return absl::NotFoundError(fmt::format("there is no {} {}: check the path",
                                         one_file ? "handler file" : "Python folder",
                                         given.string()));
}

}  // namespace headrace::internal
