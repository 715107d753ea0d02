// The harness for operators: the same input must give the same output under every batching and
// number of slots, and with the job restored after any item.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "headrace/headrace.h"
#include "headrace/testing.h"

namespace headrace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

inline Timestamp At(int64_t milliseconds) { return Timestamp(Duration(milliseconds)); }

template <Item T>
Source<T> Input(const std::string& topic = "in") {
  return sources::Topic<T>(topic, StartFrom::kOldest);
}

// A job from the topic "in", through the stages that `build` adds, to the topic "out".
template <Item In>
Pipeline Through(const auto& build, const Source<In>& source = Input<In>()) {
  Pipeline pipeline("Test");
  build(pipeline.ReadFrom(source)).WriteTo(Capture("out"));
  return pipeline;
}

// Calls `check` on each completed run. The input ends after its last item.
template <Item In>
void RunEveryWay(const std::vector<In>& input, const auto& build,
                 const std::function<void(const TestJob&)>& check) {
  const auto pipeline = [&] { return Through(build, sources::Limit(Input<In>(), input.size())); };
  for (const size_t batch_items : {1, 2, 1024}) {
    for (auto cut = input.begin(); cut != input.end(); ++cut) {
      for (const size_t slots_after : {1, 3, 4}) {
        SCOPED_TRACE(::testing::Message() << "batches of " << batch_items << ", restored after "
                                          << cut - input.begin() << " on slots: " << slots_after);
        TestJob job(pipeline(), {.slots = 3, .batch_items = batch_items});
        job.Publish<In>("in", {input.begin(), cut});
        job.Run();
        slots_after == 3 ? job.Crash() : job.Upgrade(pipeline(), {slots_after, batch_items});
        job.Publish<In>("in", {cut, input.end()});
        job.Run();
        ASSERT_TRUE(job.completed());
        check(job);
        if (::testing::Test::HasFailure()) return;
      }
    }
  }
}

template <Item In, Item Out>
void ExpectInOrder(const std::vector<In>& input, const auto& build, const std::vector<Out>& out) {
  RunEveryWay(input, build, [&](const TestJob& job) { EXPECT_EQ(job.Topic<Out>("out"), out); });
}

template <Item In, Item Out>
void ExpectInAnyOrder(const std::vector<In>& input, const auto& build,
                      const std::vector<Out>& out) {
  RunEveryWay(input, build, [&](const TestJob& job) {
    EXPECT_THAT(job.Topic<Out>("out"), ::testing::UnorderedElementsAreArray(out));
  });
}

}  // namespace headrace
