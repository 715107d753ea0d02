// A source and a sink written as a user would, against source.h and sink.h.

#include "every_way.h"

namespace headrace {
namespace {

// Each split counts on from 100 times its index, one number a second.
class Ticker final : public SourceReader<int> {
 public:
  explicit Ticker(Split& split) : split_(split), next_(std::stoi(split.position().value_or("0"))) {}

  ReadState Read(std::vector<int>& out, size_t /*max_items*/) override {
    if (next_ == 3) return ReadState::kEnd;
    if (split_.Now() < At(1000 * next_)) {
      split_.WakeAt(At(1000 * next_));
      return ReadState::kWaiting;
    }
    out.push_back((100 * static_cast<int>(split_.index())) + next_++);
    return ReadState::kMore;
  }
  std::string Position() const override { return std::to_string(next_); }

 private:
  Split& split_;
  int next_;
};

// Fails once, after it has written the item `fatal`.
class Appender final : public SinkWriter<int> {
 public:
  Appender(std::vector<int>& written, int& fatal) : written_(written), fatal_(fatal) {}

  void Write(const std::vector<int>& items) override {
    written_.insert(written_.end(), items.begin(), items.end());
    if (std::ranges::count(items, fatal_) == 0) return;
    fatal_ = -1;
    throw std::runtime_error("the line dropped");
  }
  std::string Flush() override { return std::to_string(written_.size()); }

 private:
  std::vector<int>& written_;
  int& fatal_;
};

TEST(OwnConnectors, ResumeFromTheirPositionsExactlyOnce) {
  std::vector<int> written;
  int fatal = 101;
  Pipeline pipeline("Test");
  pipeline
      .ReadFrom(Source<int>{.name = "ticker",
                            .splits = {"a", "b"},
                            .open = [](Split& split) { return std::make_unique<Ticker>(split); }})
      .WriteTo(Sink<int>{"appender", [&](const std::optional<std::string>& position) {
                           written.resize(std::stoul(position.value_or("0")));
                           return std::make_unique<Appender>(written, fatal);
                         }});
  TestJob job(std::move(pipeline));
  EXPECT_THAT([&] { job.Advance(5s); }, ThrowsMessage<JobFailure>(HasSubstr("the line dropped")));
  job.Crash();
  job.Advance(5s);
  EXPECT_TRUE(job.completed());
  EXPECT_THAT(written, ::testing::UnorderedElementsAre(0, 1, 2, 100, 101, 102));
}

}  // namespace
}  // namespace headrace
