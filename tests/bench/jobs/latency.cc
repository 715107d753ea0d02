// Sends each item's scheduled time, in nanoseconds of the monotonic clock, through Python.

#include <chrono>
#include <thread>

#include "headrace/headrace.h"
#include "shared/arguments.h"

namespace {

using namespace headrace;
using Clock = std::chrono::steady_clock;

// Stream time has whole milliseconds, so a thread of its own wakes the reader for each item.
class ScheduleReader final : public SourceReader<std::string> {
 public:
  ScheduleReader(Split& split, uint64_t rate, uint64_t count)
      : period_(std::chrono::nanoseconds(std::chrono::seconds(1)) / rate),
        count_(count),
        alarm_([this, wake = split.Waker()](const std::stop_token& stop) {
          for (auto due = start_; !stop.stop_requested(); due += period_) {
            std::this_thread::sleep_until(due);
            wake();
          }
        }) {}

  ReadState Read(std::vector<std::string>& out, size_t max_items) override {
    for (; next_ < count_; ++next_) {
      const Clock::time_point due = start_ + (period_ * static_cast<int64_t>(next_));
      if (due > Clock::now()) return ReadState::kWaiting;
      if (out.size() == max_items) return ReadState::kMore;
      out.push_back(std::to_string(due.time_since_epoch().count()));
    }
    return ReadState::kEnd;
  }
  std::string Position() const override { return std::to_string(next_); }

 private:
  const Clock::time_point start_ = Clock::now();
  const std::chrono::nanoseconds period_;
  const uint64_t count_;
  uint64_t next_ = 0;
  std::jthread alarm_;
};

}  // namespace

int main(int argc, char** argv) {
  uint64_t rate = 10'000;
  uint64_t count = 0;
  std::string handler;
  jobs::Arguments arguments("latency", "Publishes items' scheduled times after a Python stage.");
  arguments.Option("--rate N", rate, "", 1);
  arguments.Option("--count N", count, "");
  arguments.Required("--handler FILE", handler, "");
  arguments.Parse(argc, argv);

  const auto open = [=](Split& split) {
    return std::make_unique<ScheduleReader>(split, rate, count);
  };
  Pipeline pipeline("Latency");
  pipeline.ReadFrom(Source<std::string>{.name = "schedule", .bounded = true, .open = open})
      .MapUsingPython({.handler_file = handler, .function = "handle"})
      .WriteTo(sinks::Topic("result"));
  return RunJob(std::move(pipeline), argc, argv);
}
