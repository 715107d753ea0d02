#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

namespace headrace::internal {

// Calls a function on a thread of its own: once a period, and soon after each Poke.
class Periodic {
 public:
  Periodic(std::chrono::milliseconds period, std::function<void()> function)
      : thread_([this, period, function = std::move(function)](const std::stop_token& stop) {
          while (Wait(stop, period)) function();
        }) {}

  void Poke() {
    const std::lock_guard lock(mutex_);
    poked_ = true;
    changed_.notify_one();
  }

  // Returns once the function has run for the last time.
  void Stop() { thread_ = {}; }

 private:
  bool Wait(const std::stop_token& stop, std::chrono::milliseconds period) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, period, [this] { return poked_; });
    poked_ = false;
    return !stop.stop_requested();
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool poked_ = false;
  std::jthread thread_;
};

}  // namespace headrace::internal
