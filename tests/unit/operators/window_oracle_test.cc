// Random windows over random times, against loops that know nothing of panes, timers or batches.

#include <map>

#include "operators/events.h"
#include "property.h"

namespace headrace {
namespace {

using std::vector;
// A window's times in sorted order, so that a lost or doubled item shows.
using Result = KeyedWindowResult<int, vector<int64_t>>;

vector<Event> RandomEvents() {
  int64_t time = *Between(-100, 20);
  vector<Event> events(*Between(1, 40));
  for (Event& event : events) event = {*Between(0, 2), time += *Between(-7, 11)};
  return events;
}

vector<Event> OnTime(const vector<Event>& events, int lag) {
  vector<Event> kept;
  int64_t newest = events[0].milliseconds;
  for (const Event& event : events) {
    if (event.milliseconds >= newest - lag) kept.push_back(event);
    newest = std::max(newest, event.milliseconds);
  }
  return kept;
}

std::multiset<std::string> Described(vector<Result> results) {
  std::multiset<std::string> described;
  for (Result& result : results) {
    std::ranges::sort(result.value);
    described.insert(internal::Describe(result));
  }
  return described;
}

void CheckAgainst(auto windows, const std::function<vector<Result>(vector<Event>)>& oracle) {
  const vector<Event> events = RandomEvents();
  const int lag = *Between(0, 12);
  const auto build = [&](Events in) {
    return in.WithTimestamps(&Event::Time, {.allowed_lag = Duration(lag)})
        .GroupBy(&Event::key)
        .Window(windows)
        .LateItemsTo(Capture("late"))
        .Aggregate(aggregates::ToVector(&Event::milliseconds));
  };
  const auto options = [] {
    return TestOptions{.slots = static_cast<size_t>(*Between(1, 4)),
                       .batch_items = static_cast<size_t>(*Between(1, 9))};
  };
  TestJob job(Through<Event>(build), options());
  for (const Event& event : events) {
    job.Publish<Event>("in", {event});
    const int mishap = *Between(0, 9);
    if (mishap < 3) job.Run();
    if (mishap == 0) job.Crash();
    if (mishap == 1) job.Upgrade(Through<Event>(build), options());
  }
  job.Drain();
  const vector<Event> on_time = OnTime(events, lag);
  RC_ASSERT(Described(job.Topic<Result>("out")) == Described(oracle(on_time)));
  RC_ASSERT(job.Topic<Event>("late").size() == events.size() - on_time.size());
}

TEST(WindowOracle, TumblingSlidingAndHopping) {
  CheckProperty(300, [] {
    const int size = *Between(1, 30);
    const int slide = *Between(1, 12);
    const int origin = *Between(-20, 20);
    CheckAgainst(Sliding(Duration(size), Duration(slide), At(origin)),
                 [&](const vector<Event>& events) {
                   std::map<std::pair<int, int64_t>, vector<int64_t>> windows;
                   for (const auto& [key, time] : events) {
                     for (int64_t start = time - size + 1; start <= time; ++start) {
                       if ((start - origin) % slide == 0) windows[{key, start}].push_back(time);
                     }
                   }
                   vector<Result> results;
                   results.reserve(windows.size());
                   for (const auto& [id, times] : windows) {
                     results.push_back({At(id.second), At(id.second + size), id.first, times});
                   }
                   return results;
                 });
  });
}

TEST(WindowOracle, Sessions) {
  CheckProperty(300, [] {
    const Duration gap(*Between(1, 15));
    CheckAgainst(Session(gap), [&](vector<Event> events) {
      std::ranges::sort(events, {}, [](Event event) { return std::pair(event.key, event.Time()); });
      vector<Result> results;
      for (const Event& event : events) {
        if (results.empty() || results.back().key != event.key ||
            results.back().end <= event.Time()) {
          results.push_back({.start = event.Time(), .key = event.key});
        }
        results.back().end = event.Time() + gap;
        results.back().value.push_back(event.milliseconds);
      }
      return results;
    });
  });
}

}  // namespace
}  // namespace headrace
