#pragma once

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <stop_token>
#include <thread>

namespace headrace::internal {

// Turns Ctrl-C, SIGTERM and SIGHUP into a stop request, so that the program can clean up. Call it
// before any thread is started.
inline std::stop_source CatchInterrupts() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (signal != SIGHUP || action.sa_handler != SIG_IGN) sigaddset(&signals, signal);  // nohup
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source source;
  std::thread([signals, source] {
    int signal = 0;
    sigwait(&signals, &signal);
    source.request_stop();
  }).detach();
  return source;
}

}  // namespace headrace::internal
