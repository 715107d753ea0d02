// Reads the errors that stages give: Python's tracebacks, and the engine's own messages.
#pragma once

#include <string>
#include <string_view>

namespace headrace::internal {

struct Cause {
  // What failures of one kind share: a class of Python's, or else the message without its values.
  std::string exception;
  std::string headline;  // One line.
  std::string error;     // Whole, or else its start and its end.
};

// All three are UTF-8.
Cause CauseOf(std::string_view error, size_t most_bytes);

// The error of a job that a stage has failed. `item` is what it failed on, if on one.
std::string StageFailure(std::string_view cause, std::string_view job, std::string_view stage,
                         std::string_view ending);
std::string OnItem(std::string_view item);

// The parts of such an error. For any other, all is the cause.
struct StageFailureParts {
  std::string cause;
  std::string stage;
  std::string item;
};
StageFailureParts TakeApart(std::string_view error);

}  // namespace headrace::internal
