#pragma once

#include <memory>

#include "headrace/v1/worker.pb.h"

namespace headrace::internal {

// CPython, as the virtual environment in $VIRTUAL_ENV would start it. Between calls it does not
// hold the GIL, so the handler's own threads run.
class Interpreter {
 public:
  Interpreter();
  ~Interpreter();

  v1::WorkerReply Answer(const v1::WorkerRequest& request);

  // Runs Python's exit handlers, and ends the process.
  [[noreturn]] void Exit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace headrace::internal
