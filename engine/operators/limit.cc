// Ends each split of another source after a number of items.

#include <algorithm>
#include <optional>
#include <utility>

#include "headrace/internal/readers.h"

namespace headrace::internal {
namespace {

class LimitedReader final : public BatchReader {
 public:
  LimitedReader(Split& split, const OpenReader& open, uint64_t limit, const ValueType& type)
      : limit_(limit),
        type_(type),
        place_(Decode<Place>(split.position().value_or(Encode(Place())))),
        inner_split_(split.internal_host(), place_.inner, split.internal_entries()),
        inner_(open(inner_split_)) {}

  Reading Read(size_t max_items) override {
    if (place_.items >= limit_) return {Batch::Of(Column(type_)), ReadState::kEnd};
    Reading reading = inner_->Read(std::min(max_items, limit_ - place_.items));
    place_.items += reading.batch->size();
    if (place_.items == limit_) reading.state = ReadState::kEnd;
    return reading;
  }

  std::string Position() const override { return Encode(Place{place_.items, inner_->Position()}); }

  std::function<void()> Acknowledgement() const override { return inner_->Acknowledgement(); }
  std::string Mark() const override { return inner_->Mark(); }
  BatchPtr Reread(const Column& inputs) override { return inner_->Reread(inputs); }

 private:
  struct Place {
    uint64_t items = 0;
    std::optional<std::string> inner;
  };

  uint64_t limit_;
  const ValueType& type_;
  Place place_;
  Split inner_split_;
  std::unique_ptr<BatchReader> inner_;
};

}  // namespace

BatchSource LimitedSource(BatchSource source, uint64_t count, const ValueType& type) {
  source.name += "-limited";
  source.bounded = true;
  source.find_splits = nullptr;
  source.open = [open = std::move(source.open), count, &type](Split& split) {
    return std::make_unique<LimitedReader>(split, open, count, type);
  };
  return source;
}

}  // namespace headrace::internal
