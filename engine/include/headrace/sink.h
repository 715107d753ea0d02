// The interface for writing a sink. sinks.h has the ones that ship.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace headrace {

// One writer receives the whole stream, called by one thread at a time. An exception fails the job.
template <typename T>
class SinkWriter {
 public:
  virtual ~SinkWriter() = default;
  virtual void Write(const std::vector<T>& items) = 0;
  // Makes all that was written durable, and returns a position for the commit to keep.
  virtual std::string Flush() = 0;
};

template <typename T>
struct Sink {
  std::string name;
  // After a crash, gets the last committed position, and the items since then come again. A
  // writer that undoes or skips what it wrote past that position is exactly-once.
  std::function<std::unique_ptr<SinkWriter<T>>(const std::optional<std::string>& position)> open;
};

}  // namespace headrace
