#include "simulation/version.h"

#include <map>
#include <stdexcept>

#include "headrace/headrace.h"
#include "simulation/connectors.h"
#include "simulation/flaky_branch.h"

namespace headrace::simulation {
namespace {

using Events = Stream<Event>;

Events Fold(const Events& events, const Step& step, const auto& fold, const auto& name) {
  const auto by_key = events.GroupBy(&Event::key);
  const auto of_window = [](const KeyedWindowResult<int64_t, int64_t>& window) {
    return Event{window.key, window.value, window.start.time_since_epoch().count()};
  };
  if (step.kind == Step::Kind::kWindow) {
    return name(by_key.Window(Sliding(Duration(step.size), Duration(step.slide))).Aggregate(fold))
        .Map(of_window);
  }
  if (step.kind == Step::Kind::kSession) {
    return name(by_key.Window(Session(Duration(step.size))).Aggregate(fold)).Map(of_window);
  }
  return name(by_key.Aggregate(fold)).Map([](const std::pair<int64_t, int64_t>& total) {
    return Event{total.first, total.second};
  });
}

Events JoinByTime(const Events& events, const Step& step, const auto& name) {
  const auto side = [&](int64_t rest) {
    return events.Filter([=](const Event& event) { return event.value % 2 == rest; })
        .GroupBy(&Event::key);
  };
  const bool as_of = step.kind == Step::Kind::kAsOfJoin;
  const Duration before(step.size);
  const auto lefts = side(0);
  const auto rights = side(1);
  const auto tolerance = step.slide % 2 == 0 ? std::optional(before) : std::nullopt;
  return name(as_of ? lefts.AsOfJoin(rights, step.join, tolerance)
                    : lefts.IntervalJoin(rights, before, Duration(step.slide), step.join))
      .Map([as_of](const Joined<int64_t, Event, Event>& pair) {
        const Event left = pair.left.value_or(Event{.time = -1});
        const Event right = pair.right.value_or(Event{.time = -1});
        return Event{pair.key, left.value + (as_of ? 0 : right.value), left.time, right.time};
      });
}

// A span may be let out in pieces, so those are added up again.
Events SumByTimers(const Events& events, const Step& step, const std::string& label) {
  using Sums = std::map<int64_t, int64_t>;
  using Context = KeyContext<int64_t, Sums, Event>;
  const auto on_item = [size = step.size](Context& context, const Event& event) {
    const int64_t span = event.time / size;
    context.state()[span] += event.value;
    const std::string name = span == 0 ? "" : std::to_string(span);
    if (span % 3 == 1) {
      context.SetClockTimer(name, context.now() + Duration(event.value % 200));
    } else {
      context.SetTimer(name, Timestamp(Duration((span + 1) * size)));
    }
  };
  const auto on_timer = [](Context& context) {
    const int64_t span = context.timer().empty() ? 0 : std::stoll(context.timer());
    context.Emit({context.key(), context.state().at(span), span});
    context.state().erase(span);
    if (context.state().empty()) context.Clear();
  };
  return events.GroupBy(&Event::key)
      .Process<Event>(Sums(), on_item, on_timer)
      .SetName(label)
      .GroupBy([](const Event& piece) { return std::pair(piece.key, piece.time); })
      .Aggregate(aggregates::Sum(&Event::value))
      .SetName(label + "-sums")
      .Map([](const std::pair<std::pair<int64_t, int64_t>, int64_t>& sum) {
        return Event{sum.first.first, sum.second, sum.first.second};
      });
}

Events AddStep(const Events& events, const Step& step, const std::string& label,
               const AnySink& dead) {
  const auto name = [&](const auto& stage) { return step.named ? stage.SetName(label) : stage; };
  const auto rest = [size = step.size](const Event& event) { return event.value % size; };
  switch (step.kind) {
    case Step::Kind::kFilter:
      return events.Filter([=](const Event& event) { return rest(event) != 0; });
    case Step::Kind::kRepeat:
      return events.FlatMap([](const Event& event) { return std::vector(event.value % 3, event); });
    case Step::Kind::kThrow:
      return events
          .Map([=](const Event& event) {
            if (rest(event) == 0) throw std::invalid_argument("a multiple");
            return event;
          })
          .DeadLettersTo(dead);
    case Step::Kind::kRebalance:
      return name(step.size % 2 == 0 ? events.Rebalance() : events.Distribute());
    case Step::Kind::kSort:
      return name(events.Sort());
    case Step::Kind::kChain:
      return name(
          events.GroupBy([](const Event& event) { return std::pair(event.key, event.split); })
              .MapStateful(int64_t{0}, [](int64_t& hash, const std::pair<int64_t, int64_t>& /*key*/,
                                          const Event& event) {
                hash = (31 * hash + event.value) % 1'000'003;
                return Event{event.key, hash};
              }));
    case Step::Kind::kCount:
      return name(events.GroupBy(rest).MapStateful(
          int64_t{0}, [](int64_t& count, const int64_t& key, const Event& /*event*/) {
            return Event{key, ++count};
          }));
    case Step::Kind::kDistinct:
      return name(events.GroupBy(&Event::key).Distinct()).Map([](const Event& event) {
        return Event{event.key, event.key};
      });
    case Step::Kind::kIntervalJoin:
    case Step::Kind::kAsOfJoin:
      return JoinByTime(events, step, name);
    case Step::Kind::kTimers:
      return SumByTimers(events, step, label);
    default:
      if (step.fold == Step::Fold::kSum)
        return Fold(events, step, aggregates::Sum(&Event::value), name);
      if (step.fold == Step::Fold::kMax)
        return Fold(events, step, aggregates::Max(&Event::value), name);
      return Fold(events, step, aggregates::Min(&Event::value), name);
  }
}

void AddBranch(World& world, Events events, const Branch& branch) {
  const AnySink dead = sinks::Topic(branch.name + "-dead");
  for (size_t i = 0; i < branch.steps.size(); ++i) {
    if (world.dice.OneIn(4)) events = events.Filter([](const Event& /*event*/) { return true; });
    events = AddStep(events, branch.steps[i], branch.name + "-" + std::to_string(i), dead);
  }
  if (branch.target == Branch::Target::kTopic) {
    events.WriteTo(sinks::Topic(branch.name));
  } else if (branch.target == Branch::Target::kFile) {
    events.WriteTo(File(world, branch));
  } else {
    events.WriteTo(Ledger(world, branch)).DeadLettersTo(dead);
  }
}

}  // namespace

Pipeline DrawVersion(World& world) {
  std::vector<Branch> branches = world.scenario.branches;
  world.dice.Shuffle(branches);
  Pipeline pipeline("Simulated");
  std::map<std::string, Events> feeds;
  for (const Branch& branch : branches) {
    if (!feeds.contains(branch.source)) {
      const auto time_of = [](const Event& event) { return Timestamp(Duration(event.time)); };
      feeds.emplace(branch.source,
                    pipeline.ReadFrom(Feed(world, branch.source))
                        .WithTimestamps(time_of, {.allowed_lag = Duration(world.scenario.lag)}));
    }
    AddBranch(world, feeds.at(branch.source), branch);
  }
  if (world.has_flaky_branch) AddFlakyBranch(world, pipeline);
  return pipeline;
}

}  // namespace headrace::simulation
