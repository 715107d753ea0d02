// A source of numbered items, at a set rate or as fast as the job takes them.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "format/bookmark.h"
#include "headrace/internal/readers.h"

namespace headrace::internal {
namespace {

class GeneratorReader final : public BatchReader {
 public:
  GeneratorReader(Split& split, std::function<BatchPtr(uint64_t, uint64_t)> generate,
                  sources::GeneratorOptions options)
      : split_(split),
        generate_(std::move(generate)),
        options_(options),
        first_(Decode<uint64_t>(split.position().value_or(Encode(uint64_t{0})))),
        next_(first_) {}

  Reading Read(size_t max_items) override {
    const uint64_t last = std::max(next_, options_.count.value_or(UINT64_MAX));
    const uint64_t due = std::max(next_, Due());
    waits_until_ = std::min(last, due);
    const uint64_t end = std::min(waits_until_, next_ + max_items);
    BatchPtr batch = generate_(next_, end);
    next_ = end;
    if (options_.count) split_.ReportProgress(next_, last);
    if (next_ == last) return {std::move(batch), ReadState::kEnd};
    if (next_ < due) return {std::move(batch), ReadState::kMore};
    const double wait = std::ceil(1000 * static_cast<double>(next_ - first_) / options_.rate);
    split_.WakeAt(
        std::max(started_ + Duration(static_cast<int64_t>(wait)), split_.Now() + Duration(1)));
    return {std::move(batch), ReadState::kWaiting};
  }

  std::string Position() const override { return Encode(next_); }
  std::string Mark() const override {
    if (waits_until_ == UINT64_MAX) return {};
    return EncodeBookmark(CountMark{next_, std::max(waits_until_, next_) - next_});
  }

 private:
  // How many items the rate allows by now.
  uint64_t Due() {
    if (options_.rate <= 0) return UINT64_MAX;
    if (started_ == kNoTime) started_ = split_.Now();
    const Duration elapsed = std::max(split_.Now() - started_, Duration::zero());
    return first_ + 1 +
           static_cast<uint64_t>(static_cast<double>(elapsed.count()) * options_.rate / 1000);
  }

  Split& split_;
  std::function<BatchPtr(uint64_t, uint64_t)> generate_;
  sources::GeneratorOptions options_;
  uint64_t first_;
  uint64_t next_;
  uint64_t waits_until_ = options_.rate > 0 ? 0 : options_.count.value_or(UINT64_MAX);
  Timestamp started_ = kNoTime;
};

}  // namespace

BatchSource GeneratorSource(std::function<BatchPtr(uint64_t, uint64_t)> generate,
                            sources::GeneratorOptions options) {
  return {.name = "generator",
          .bounded = options.count.has_value(),
          .open = [generate = std::move(generate), options](Split& split) {
            return std::make_unique<GeneratorReader>(split, generate, options);
          }};
}

}  // namespace headrace::internal
