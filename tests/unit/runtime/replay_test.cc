// Replays in a C++ job, on real threads.

#include <fstream>

#include "every_way.h"
#include "platform/status.h"
#include "testkit/local_job.h"
#include "testkit/memory_store.h"

namespace headrace::internal {
namespace {

TEST(Replay, ARecordIsParsedAgainAndItsKeyLookedUpAgain) {
  const auto folder = OrThrow(TemporaryDirectory::Create());
  const std::string path = folder->path() / "orders.csv";
  std::ofstream(path) << "what;n\ntea;2\n\"rock\ncake\";3\n";
  std::atomic<bool> takes_three = false;
  using Order = std::pair<std::string, int64_t>;
  const auto parse = [&](const Record& record) {
    if (record.Integer("n") == 3 && !takes_three) throw std::invalid_argument("three");
    return Order(record.Text("what"), record.Integer("n"));
  };
  Pipeline pipeline("Test");
  pipeline.ReadFrom(sources::Csv(path, {.columns = {"what", "n"}}, parse, {.watch = true}))
      .DeadLettersTo(sinks::Topic("unread"))
      .MapUsingMap<int64_t>("prices", &Order::first,
                            [](const Order& order, const std::optional<int64_t>& price) {
                              if (!price) throw std::invalid_argument("no price");
                              return order.second * *price;
                            })
      .DeadLettersTo(sinks::Topic("unpriced"))
      .WriteTo(sinks::Topic("out"));
  const auto job = OrThrow(LocalJob::Prepare(std::move(pipeline)));
  MemoryStore store;
  const auto commit_until = [&](Execution& execution, const std::string& topic, size_t count) {
    std::vector<std::string> items;
    while (items.size() < count) {
      OrThrow(execution.CommitOnce());
      items.clear();
      for (const EncodedBatch& batch : store.Read("topic/" + topic))
        std::ranges::copy(DecodeAll<std::string>(batch), std::back_inserter(items));
    }
    return items;
  };
  auto execution = OrThrow(job->Start(store, {.threads = 2}));
  commit_until(*execution, "unpriced", 1);
  commit_until(*execution, "unread", 1);
  execution.reset();

  takes_three = true;
  OrThrow(store.Append({"map/prices", EncodeAll<Order>({{"tea", 10}, {"rock\ncake", 100}})}));
  execution = OrThrow(job->Start(store, {.threads = 2}));
  execution->Order({{.number = 1}});
  EXPECT_THAT(commit_until(*execution, "out", 2), ::testing::UnorderedElementsAre("20", "300"));
  EXPECT_EQ(store.Read("topic/unread").size(), 1);
}

}  // namespace
}  // namespace headrace::internal
