// The environment of a job's process. With the first variable set, it describes itself on
// kDescriptionDescriptor and exits; with the others, it runs.
#pragma once

#include <filesystem>

#include "headrace/time.h"
#include "platform/machine.h"

namespace headrace::internal {

inline constexpr const char* kDescribeVariable = "HEADRACE_DESCRIBE";
inline constexpr int kDescriptionDescriptor = 3;
inline constexpr const char* kSocketVariable = "HEADRACE_SOCKET";
inline constexpr const char* kAttemptVariable = "HEADRACE_ATTEMPT";
// The member's process, whose children a worker allows to profile it.
inline constexpr const char* kMemberVariable = "HEADRACE_MEMBER_PID";

// Where its bundle is unpacked. Without this, that is the folder above its executable's.
inline constexpr const char* kFolderVariable = "HEADRACE_JOB_FOLDER";
// Set by a Python program that runs a pipeline: the file that takes the cause of a failure, in
// place of the standard error stream.
inline constexpr const char* kFailureVariable = "HEADRACE_FAILURE_FILE";

// Set by a private member, whose job has its standard input and output as these descriptors.
inline constexpr const char* kStreamsVariable = "HEADRACE_STREAMS";
inline constexpr int kPassedInput = 3;
inline constexpr int kPassedOutput = 4;

// In the job's folder from its submission until it first runs.
inline constexpr const char* kSubmittingFile = "submitting";

// Somebody waits to hear whether the job runs, so a server that does not answer is an error, and
// no outage. That also holds for a job with no member.
inline bool IsBeingSubmitted() {
  std::error_code absent;
  return EnvironmentVariable(kAttemptVariable).empty() ||
         std::filesystem::exists(
             std::filesystem::path(EnvironmentVariable(kFolderVariable)) / kSubmittingFile, absent);
}

inline constexpr Duration kDefaultCommitInterval{200};

}  // namespace headrace::internal
