// The pipeline DSL. Each call adds a stage and returns a handle to its output; use a handle twice
// and that stage feeds both. Handles are cheap to copy, and valid while their Pipeline lives.
//
// Functions are copied for each instance of a stage, and instances run at the same time. If one
// throws, the job fails and names the item, unless the stage has DeadLettersTo.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <ranges>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "headrace/aggregates.h"
#include "headrace/internal/enrich.h"
#include "headrace/internal/flow.h"
#include "headrace/internal/python_stage.h"
#include "headrace/internal/writers.h"
#include "headrace/item.h"
#include "headrace/python.h"
#include "headrace/sink.h"
#include "headrace/sinks.h"
#include "headrace/window.h"

namespace headrace {

template <typename K, typename T, typename KeyOf>
class KeyedStream;

// A function of these arguments whose result can travel on.
template <typename Function, typename... Arguments>
concept ItemFunction =
    std::invocable<Function&, Arguments...> && Item<internal::ResultOf<Function, Arguments...>>;

template <typename Function, typename T>
concept KeyFunction =
    std::invocable<const Function&, const T&> && Key<internal::ResultOf<Function, const T&>>;

// The stage that WriteTo added.
class SinkStage {
 public:
  explicit SinkStage(internal::Flow flow) : flow_(flow) {}

  SinkStage SetName(const std::string& name) const {
    flow_.SetName(name);
    return *this;
  }
  // Items that the target refuses, as for Stream.
  auto DeadLetters() const;
  SinkStage DeadLettersTo(const auto& sink) const;

 private:
  internal::Flow flow_;
};

template <Item T>
class Stream {
  using Routing = internal::Routing;
  using PythonStyle = internal::PythonStyle;
  using Published = internal::Published<T>::Type;

 public:
  explicit Stream(internal::Flow flow) : flow_(flow) {}

  // ---- Settings of the stage just added ----

  // A new version of a job finds saved state by stage name, so name the stages that keep any.
  Stream SetName(const std::string& name) const {
    flow_.SetName(name);
    return *this;
  }

  // For a job that starts from a snapshot: where that has an Old and the stage now keeps what
  // `function(const Old&)` returns, the function converts it. The two must differ in their fields'
  // names or types. Fields that were only added to a struct with kFieldNames need no function.
  template <Item Old, ItemFunction<const Old&> Function>
  Stream MigrateState(Function function) const {
    using New = internal::Wire<internal::ResultOf<Function, const Old&>>;
    flow_.AddMigration({internal::Wire<Old>::Name(), New::Name(),
                        [function](std::string_view& in, std::string& out) mutable {
                          const Old old = internal::Wire<Old>::Take(in);
                          New::Put(std::invoke(function, old), out);
                        }});
    return *this;
  }

  // The number of workers of a Python stage on each member. Zero means one for each usable CPU.
  Stream SetLocalParallelism(size_t workers) const {
    flow_.SetWorkers(workers);
    return *this;
  }

  // Items that the stage fails on, as JSON objects of `item`, `error` and `stage`. With this, the
  // other items flow on.
  Stream<std::string> DeadLetters() const { return Stream<std::string>(flow_.DeadLetters()); }

  // The same, straight to a sink.
  Stream DeadLettersTo(const auto& sink) const {
    Stream<std::string>(flow_.DeadLettersDirectly()).WriteTo(sink);
    return *this;
  }

  // ---- Time ----

  Stream WithIngestionTimestamps() const { return Stream(flow_.WithIngestionTimestamps()); }

  template <typename TimeOf>
    requires std::is_invocable_r_v<Timestamp, const TimeOf&, const T&>
  Stream WithTimestamps(TimeOf time_of, EventTime policy = {}) const {
    const auto times_of = [time_of](internal::Batch& batch, internal::Rejects& rejects,
                                    std::vector<Timestamp>& times, std::vector<uint32_t>& rows) {
      internal::ForEachItem<T>(batch, rejects, [&](const T& item, size_t row) {
        times[rows.size()] = std::invoke(time_of, item);
        rows.push_back(static_cast<uint32_t>(row));
      });
    };
    return Stream(flow_.WithTimestamps(times_of, policy));
  }

  // ---- Stateless stages ----

  template <ItemFunction<const T&> Function>
  auto Map(Function function) const {
    using Out = internal::ResultOf<Function, const T&>;
    return Transform<Out>(
        "map", [=](const T& item, auto add) mutable { add(Out(std::invoke(function, item))); });
  }

  template <std::predicate<const T&> Predicate>
  Stream Filter(Predicate keep) const {
    return Transform<T>("filter", [=](T& item, auto add) mutable {
      if (std::invoke(keep, std::as_const(item))) add(std::move(item));
    });
  }

  // `function` returns a container of results.
  template <std::invocable<const T&> Function,
            Item Out = std::ranges::range_value_t<internal::ResultOf<Function, const T&>>>
  Stream<Out> FlatMap(Function function) const {
    return Transform<Out>("flat-map", [=](const T& item, auto add) mutable {
      auto results = std::invoke(function, item);
      for (auto&& result : results) add(Out(std::move(result)));
    });
  }

  // Of a stream of std::variant, the items of that kind. It is how a stage has side outputs.
  template <Item Kind>
  Stream<Kind> Only() const
    requires requires(T item) { std::get_if<Kind>(&item); }
  {
    return Transform<Kind>("only", [](T& item, auto add) {
      if (Kind* one = std::get_if<Kind>(&item)) add(std::move(*one));
    });
  }

  // `function(item, value)` gets the std::optional<V> that the map holds now for the item's key.
  template <Item V, KeyFunction<T> KeyOf, ItemFunction<const T&, const std::optional<V>&> Function>
  auto MapUsingMap(const std::string& map, KeyOf key_of, Function function) const {
    using K = internal::ResultOf<KeyOf, const T&>;
    const auto keyed =
        Map([=](const T& item) { return std::pair<K, T>(std::invoke(key_of, item), item); });
    using Out = internal::ResultOf<Function, const T&, const std::optional<V>&>;
    return Stream<Out>(internal::Enrich<K, T, V, Out>(keyed.flow_, map, function));
  }

  // `function(item, row)` gets the table's row for the item's key, or null if it has none.
  template <KeyFunction<T> KeyOf, ItemFunction<const T&, const Record*> Function>
  auto MapUsingTable(const Table& table, KeyOf key_of, Function function) const {
    using Out = internal::ResultOf<Function, const T&, const Record*>;
    return Stream<Out>(internal::EnrichFromTable<T, Out>(flow_, table, key_of, function));
  }

  // ---- Python stages (docs/handlers.md). Results keep the order of the input. ----

  // The handler takes a list and returns one result for each item.
  template <TextOrBytes Out = T>
  Stream<Out> MapUsingPython(const PythonFunction& function) const
    requires TextOrBytes<T>
  {
    return Stream<Out>(
        internal::CallPython(flow_, {function, PythonStyle::kMap, internal::TypeOf<Out>()}));
  }

  // The handler takes a list and returns an iterable of results for each item.
  template <TextOrBytes Out = T>
  Stream<Out> FlatMapUsingPython(const PythonFunction& function) const
    requires TextOrBytes<T>
  {
    return Stream<Out>(
        internal::CallPython(flow_, {function, PythonStyle::kFlatMap, internal::TypeOf<Out>()}));
  }

  // The handler takes a NumPy array for each field of T, and returns one for each field of Out.
  template <internal::Numbers Out>
  Stream<Out> MapColumnsUsingPython(const PythonFunction& function) const
    requires internal::Numbers<T>
  {
    return Stream<Out>(internal::CallWithColumns<T, Out>(flow_, function, PythonStyle::kColumns));
  }

  // The same, but it returns one number for each field of Out: one result for the whole call,
  // without a timestamp. How items are grouped into calls is up to the engine.
  template <internal::Numbers Out>
  Stream<Out> ReduceColumnsUsingPython(const PythonFunction& function) const
    requires internal::Numbers<T>
  {
    return Stream<Out>(
        internal::CallWithColumns<T, Out>(flow_, function, PythonStyle::kReduceColumns)
            .Unstamped());
  }

  // ---- Stateful stages, over the whole stream. KeyedStream describes them. ----

  template <KeyFunction<T> KeyOf>
  auto GroupBy(KeyOf key_of) const {
    return KeyedStream<internal::ResultOf<KeyOf, const T&>, T, KeyOf>(*this, key_of);
  }

  // `function(S& state, const T& item)` changes the state in place, and returns the result.
  template <Item S, ItemFunction<S&, const T&> Function>
  auto MapStateful(S initial, Function function) const {
    internal::RequireStateByReference<Function, S, T>();
    return Global().MapStateful(std::move(initial),
                                [=](S& state, internal::NoKey /*key*/, const T& item) mutable {
                                  return function(state, item);
                                });
  }

  auto Window(FixedWindows windows) const { return Global().Window(windows); }
  auto Window(SessionWindows windows) const { return Global().Window(windows); }
  // A template, so that braces around numbers still mean one of the above.
  auto Window(const std::same_as<CalendarWindows> auto& windows) const {
    return Global().Window(windows);
  }
  auto Aggregate(AggregateOf<T> auto aggregate) const { return Global().Aggregate(aggregate); }
  auto RollingAggregate(AggregateOf<T> auto aggregate) const {
    return Global().RollingAggregate(aggregate);
  }

  Stream Distinct() const
    requires Key<T>
  {
    return GroupBy(std::identity()).Distinct();
  }

  // For a bounded stream that fits in memory. The results have no timestamps.
  template <std::strict_weak_order<const T&, const T&> Less = internal::Below>
  Stream Sort(Less less = {}) const {
    return Stream(
        flow_.Sort([less] { return std::make_unique<internal::SorterOf<T, Less>>(less); }));
  }

  // ---- The shape of the graph ----

  Stream Merge(const Stream& other) const { return Stream(flow_.Merge(other.flow_)); }

  // Spreads items over all slots, so that the stages after it run in parallel. Order is lost.
  Stream Rebalance() const { return Stream(flow_.Spread(Routing::kRebalance)); }

  // Rebalance in a cluster, so that the Python stages after it use every member. On one machine,
  // where they use every worker anyway, it does nothing and order is kept.
  Stream Distribute() const { return Stream(flow_.Spread(Routing::kDistribute)); }

  // ---- The end ----

  SinkStage WriteTo(const AnySink& sink) const {
    return SinkStage(flow_.WriteTo(sink, internal::TypeOf<Published>()));
  }

  // The same, but window results keep their `start`, `end` and `early`.
  SinkStage WriteWholeTo(const AnySink& sink) const {
    return SinkStage(flow_.WriteTo(sink, internal::TypeOf<T>()));
  }

  SinkStage WriteTo(const PairSink& sink) const
    requires(std::tuple_size<Published>::value == 2)
  {
    return WriteTo(sink.sink);
  }

  SinkStage WriteTo(const Sink<T>& sink) const {
    return WriteTo(
        AnySink{sink.name, Routing::kGlobal, internal::SinkOf<internal::FlushingWriter<T>>(sink)});
  }

  // A template, so that braces around a name and a function still mean a Sink.
  template <std::same_as<T> U>
  SinkStage WriteTo(const TwoPhaseSink<U>& sink) const {
    return WriteTo(AnySink{sink.name, sink.single_writer ? Routing::kGlobal : Routing::kToSlot,
                           internal::SinkOf<internal::TypedWriter<T>>(sink)});
  }

  // For the engine; not part of the stable API.
  const internal::Flow& internal_flow() const { return flow_; }

 private:
  template <Item>
  friend class Stream;
  template <typename, typename, typename>
  friend class KeyedStream;

  // Map and filter are flat-maps too: `function(item, add)` calls `add(result)` any number of
  // times, and may move from the item.
  template <typename Out, typename Function>
  Stream<Out> Transform(const char* kind, Function function) const {
    const auto transform = [function](internal::Batch& batch, internal::Rejects& rejects) mutable {
      internal::Builder<Out> out(batch.size());
      internal::ForEachItem<T>(batch, rejects, [&](T& item, size_t row) {
        function(item, [&](Out&& result) { out.Add(std::move(result), batch.times[row]); });
      });
      return out.Finish();
    };
    return Stream<Out>(flow_.Transform(kind, internal::TypeOf<Out>(), transform));
  }

  auto Global() const {
    return GroupBy([](const T& /*item*/) { return internal::NoKey(); });
  }

  internal::Flow flow_;
};

inline auto SinkStage::DeadLetters() const { return Stream<std::string>(flow_.DeadLetters()); }

SinkStage SinkStage::DeadLettersTo(const auto& sink) const {
  Stream<std::string>(flow_).DeadLettersTo(sink);
  return *this;
}

}  // namespace headrace
