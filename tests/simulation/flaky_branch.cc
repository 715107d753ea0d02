#include "simulation/flaky_branch.h"

#include <algorithm>
#include <stdexcept>

#include "fmt/format.h"
#include "format/letters.h"
#include "headrace/headrace.h"
#include "simulation/connectors.h"

namespace headrace::simulation {
namespace {

using Counted = std::pair<Event, int64_t>;

std::vector<Event> KeptEvents(const World& world) {
  std::vector<Event> events;
  for (const auto& [number, slot] : world.slots) {
    for (const auto& [key, value] : slot.state) {
      if (internal::ScopeOf(key) != internal::Scope::kLetters) continue;
      const auto run = internal::Decode<internal::LetterRun>(value);
      if (!run.shown_stage.starts_with("flaky")) continue;
      if (!run.obstacle.empty()) throw std::logic_error("a letter is stuck: " + run.obstacle);
      for (const internal::KeptLetter& letter : run.letters)
        events.push_back(internal::Decode<Event>(letter.data));
    }
  }
  return events;
}

}  // namespace

void AddFlakyBranch(World& world, Pipeline& pipeline) {
  const auto stumble = [&world] {
    if (world.dice.OneIn(4)) throw std::invalid_argument("by chance");
  };
  const AnySink dead = sinks::Topic("flaky-dead");
  pipeline.ReadFrom(Feed(world, "flaky"))
      .Map([=](const Event& event) {
        stumble();
        return event;
      })
      .SetName("flaky-map")
      .DeadLettersTo(dead)
      .GroupBy(&Event::key)
      .MapStateful(int64_t{0},
                   [=](int64_t& count, const int64_t& /*key*/, const Event& event) {
                     stumble();
                     return Counted(event, ++count);
                   })
      .SetName("flaky-count")
      .DeadLettersTo(dead)
      .WriteTo(sinks::Topic("flaky"));
}

size_t CheckFlakyBranch(World& world) {
  std::vector<Event> events = KeptEvents(world);
  size_t made = 0;
  for (const internal::EncodedBatch& batch : world.logs["topic/flaky-dead"].batches)
    made += batch.count;
  const size_t replayed = made - events.size();
  std::map<int64_t, int64_t> counts;
  for (const internal::EncodedBatch& batch : world.logs["topic/flaky"].batches) {
    for (const auto& [event, count] : internal::DecodeAll<Counted>(batch)) {
      events.push_back(event);
      if (count != ++counts[event.key])
        throw std::logic_error(fmt::format("a replay has miscounted the key {}", event.key));
    }
  }
  std::vector<Event> input = world.scenario.input;
  std::ranges::sort(events);
  std::ranges::sort(input);
  if (events == input) return replayed;
  throw std::logic_error(
      fmt::format("{} events have passed or are kept, of {}", events.size(), input.size()));
}

}  // namespace headrace::simulation
