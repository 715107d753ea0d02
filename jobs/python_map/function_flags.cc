#include "python_map/function_flags.h"

#include <cmath>
#include <filesystem>

namespace jobs {
namespace {

headrace::Duration OfSeconds(double seconds) {
  return headrace::Duration(std::llround(std::ceil(seconds * 1000)));
}

}  // namespace

FunctionFlags::FunctionFlags(Arguments& arguments) : arguments_(arguments) {
  arguments.Option("--handler FILE", handler_, "One Python file");
  arguments.Option("--base-dir DIR", base_dir_, "Or a folder, shipped with the job");
  arguments.Option("--module NAME", function_.module, "The module in that folder");
  arguments.Option("--function NAME", function_.function,
                   "Takes a list, and returns as many. May be async, or a class");
  arguments.Option("--arg TEXT", function_.arguments, "For the class's constructor; repeatable");
  arguments.Option("--python PYTHON", function_.python,
                   "A version, an interpreter or a virtual environment");
  arguments.Option("--env NAME=VALUE", variables_, "A variable, stored with the job; repeatable");
  arguments.Option("--env-file FILE", env_file_, "More of them, read on the member at each start");
  arguments.Option("--secret NAME", function_.secrets,
                   "A variable that the member supplies; repeatable");
  arguments.Option("--threads N", threads_,
                   "For each worker's libraries; 0 is no limit. Default: its share", 0, 4096);
  arguments.Option("--concurrency N", function_.concurrency,
                   "Calls of an async def in flight in each worker", 1, 100'000);
  arguments.Option("--min-batch N", function_.min_batch, "A call waits for this many items", 1);
  arguments.Option("--max-batch N", function_.max_batch, "The most items in one call", 1);
  arguments.Option("--max-wait SECONDS", max_wait_,
                   "The longest that an item waits for a fuller call", 0, 3600);
  arguments.Option("--timeout SECONDS", timeout_, "For one call; 0 waits for ever", 0, 1e9);
  arguments.Option("--retries N", retries_, "For an item that fails alone", 0, 100);
  arguments.Option("--max-failures N", max_failures_,
                   "Bad items in a row before the job fails; 0 is no limit");
  arguments.Option("--retry-on NAME", function_.retry_on,
                   "An exception that means an outage, to be waited out; repeatable");
  arguments.Option("--retry-for SECONDS", retry_for_,
                   "Fail after an outage this long. Default: never", 0, 1e9);
  arguments.Size("--max-memory BYTES", function_.max_memory_bytes, "For each worker");
  arguments.Option("--max-item-bytes N", function_.max_item_bytes, "The largest item", 1, 1 << 30);
  arguments.Flag("--debug", function_.debug, "One worker, in which breakpoint() works");
}

headrace::PythonFunction FunctionFlags::Function() const {
  headrace::PythonFunction function = function_;
  if (handler_.empty() == base_dir_.empty() || base_dir_.empty() != function.module.empty())
    arguments_.Refuse("give either --handler, or --base-dir and --module");
  if (function.min_batch > function.max_batch)
    arguments_.Refuse("--min-batch is more than --max-batch");
  if (!handler_.empty()) function.handler_file = std::filesystem::absolute(handler_);
  if (!base_dir_.empty()) function.base_dir = std::filesystem::absolute(base_dir_);
  function.env_file = env_file_;
  for (const std::string& variable : variables_) {
    const size_t equals = variable.find('=');
    if (equals == 0 || equals == std::string::npos)
      arguments_.Refuse("--env takes NAME=VALUE, and --secret takes a name alone");
    function.environment[variable.substr(0, equals)] = variable.substr(equals + 1);
  }
  function.timeout = OfSeconds(timeout_);
  function.retries = static_cast<int>(retries_);
  if (arguments_.Given("--max-wait")) function.max_wait = OfSeconds(max_wait_);
  if (arguments_.Given("--retry-for")) function.retry_for = OfSeconds(retry_for_);
  if (arguments_.Given("--max-failures")) function.max_failures = max_failures_;
  if (arguments_.Given("--threads")) function.threads = threads_;
  return function;
}

}  // namespace jobs
