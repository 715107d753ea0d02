// Runs trials from seed after seed, and stops at the first whose output is wrong.

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "CLI/CLI.hpp"
#include "fmt/format.h"
#include "simulation/trial.h"

namespace {

// Made ready beforehand, for a trial that hangs or takes the process down.
std::array<char, 100> last_words;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void SayLastWords(int /*signal*/) {
  std::ignore = write(STDERR_FILENO, last_words.data(), std::string_view(last_words.data()).size());
  _exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  uint64_t first = 1;
  uint64_t seeds = 1;
  uint64_t crashes = 0;
  bool verbose = false;
  CLI::App app("Runs jobs through simulated faults, and compares them with a plain loop.");
  app.add_option("--seed", first, "The first seed");
  app.add_option("--seeds", seeds, "Run at least this many");
  app.add_option("--crashes", crashes, "Go on until there have been this many crashes");
  app.add_flag("--verbose", verbose, "Print each scenario, and what befell it");
  CLI11_PARSE(app, argc, argv);

  for (const int signal : {SIGALRM, SIGSEGV, SIGABRT}) std::signal(signal, SayLastWords);
  headrace::simulation::Verdict total;
  uint64_t seed = first;
  for (; seed - first < seeds || total.crashes < crashes; ++seed) {
    fmt::format_to_n(last_words.data(), last_words.size() - 1,
                     "Seed {0} hangs or aborts. Replay it with --seed {0}\n", seed);
    alarm(60);
    const headrace::simulation::Verdict verdict = headrace::simulation::RunTrial(seed);
    if (verbose) fmt::print("{}", verdict.story);
    if (!verdict.problem.empty()) {
      fmt::print(stderr, "Seed {0} fails: {1}\nReplay it with --seed {0} --verbose\n", seed,
                 verdict.problem);
      return 1;
    }
    total.crashes += verdict.crashes;
    total.upgrades += verdict.upgrades;
    total.replays += verdict.replays;
  }
  fmt::print(
      "{} seeds, with {} crashes, {} upgrades and {} replayed letters, gave the output of a plain "
      "loop\n",
      seed - first, total.crashes, total.upgrades, total.replays);
  return 0;
}
