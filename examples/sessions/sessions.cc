// Finds each user's visits in a CSV click log, in event time. A visit ends after half an hour
// without a click.
//
//   headrace run build/examples/sessions examples/sessions/clicks.csv

#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include "headrace/headrace.h"

namespace {

using namespace headrace;
using namespace std::chrono_literals;

struct Click {
  static constexpr std::array kFieldNames = {"user", "time", "page"};
  std::string user;
  Timestamp time;
  std::string page;
};

struct Visit {
  static constexpr std::array kFieldNames = {"user", "start", "last_click", "clicks"};
  std::string user;
  Timestamp start;
  Timestamp last_click;
  int64_t clicks = 0;
};

Click ParseClick(const Record& row) {
  return {row.Text("user"), row.Time("time"), row.Text("page")};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::fputs("usage: sessions CLICKS.csv\n", stderr);
    return 2;
  }
  constexpr Duration kGap = 30min;
  Pipeline pipeline("Sessions");
  pipeline.ReadFrom(sources::Csv(argv[1], {.columns = {"user", "time", "page"}}, ParseClick))
      .WithTimestamps(&Click::time, {.allowed_lag = 5min})
      .GroupBy(&Click::user)
      .Window(Session(kGap))
      .LateItemsTo(sinks::Topic("late-clicks"))
      .Aggregate(aggregates::Count())
      .Map([=](const KeyedWindowResult<std::string, int64_t>& session) {
        return Visit{session.key, session.start, session.end - kGap, session.value};
      })
      .WriteTo(sinks::Topic("visits"));
  return RunJob(std::move(pipeline), argc, argv);
}
