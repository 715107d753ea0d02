#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <map>
#include <string>

#include "headrace/time.h"

namespace headrace {

// A Python function and how to run it. Give either `base_dir` and `module`, or `handler_file`.
// A relative path is looked up beside the job's executable, then in the working directory.
struct PythonFunction {
  // Shipped whole with the job. May hold requirements.txt, init.sh and cleanup.sh.
  std::filesystem::path base_dir;
  std::string module;
  std::filesystem::path handler_file;
  std::string function = "transform_list";

  // The most items in one call. Below it, a call gets about 25 ms of work.
  size_t max_batch = size_t{1} << 20;
  // A call that takes longer has its worker replaced. Zero waits for ever.
  Duration timeout = std::chrono::minutes(10);
  // How often an item that fails alone is tried again.
  int retries = 2;
  // A worker whose resident memory passes this is replaced. Zero sets no limit.
  size_t max_memory_bytes = 0;
  // The largest item. The results of one call may be 16 MiB larger.
  size_t max_item_bytes = size_t{128} << 20;
  // Environment variables for set-up and for the workers.
  std::map<std::string, std::string> environment;
};

}  // namespace headrace
