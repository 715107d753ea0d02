// Runs users' readers and writers as operators, keeping their positions as state.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "headrace/internal/operator.h"
#include "headrace/sink.h"
#include "headrace/source.h"

namespace headrace::internal {

class PositionedOperator : public Operator {
 public:
  using Operator::Operator;
  void RestoreOwn(std::string_view value) final { saved_ = value; }

 protected:
  const std::optional<std::string>& saved() const { return saved_; }
  void SaveIfMoved(std::string position, StateWriter& state) {
    if (position == saved_) return;
    state.PutOwn(position);
    saved_ = std::move(position);
  }

 private:
  std::optional<std::string> saved_;
};

class SourceOperator : public PositionedOperator {
 public:
  using PositionedOperator::PositionedOperator;
  void Push(BatchPtr /*batch*/) final { throw std::logic_error("a source has no input"); }
  virtual std::pair<BatchPtr, ReadState> Read(size_t max_items) = 0;
};

template <typename T>
class ReaderOperator final : public SourceOperator {
 public:
  ReaderOperator(Context& context, decltype(Source<T>::open) open)
      : SourceOperator(context), open_(std::move(open)) {}

  void Open() override { reader_ = open_(split_.emplace(context(), saved())); }

  std::pair<BatchPtr, ReadState> Read(size_t max_items) override {
    auto batch = std::make_unique<BatchOf<T>>();
    const ReadState state = reader_->Read(batch->items, max_items);
    return {std::move(batch), state};
  }

  void Save(StateWriter& state) override { SaveIfMoved(reader_->Position(), state); }

 private:
  decltype(Source<T>::open) open_;
  std::optional<Split> split_;
  std::unique_ptr<SourceReader<T>> reader_;
};

template <typename T>
class WriterOperator final : public PositionedOperator {
 public:
  WriterOperator(Context& context, Sink<T> sink)
      : PositionedOperator(context), sink_(std::move(sink)) {}

  void Open() override { writer_ = sink_.open(saved()); }
  void Push(BatchPtr batch) override { writer_->Write(ItemsOf<T>(*batch)); }
  void Save(StateWriter& state) override { SaveIfMoved(writer_->Flush(), state); }

 private:
  Sink<T> sink_;
  std::unique_ptr<SinkWriter<T>> writer_;
};

}  // namespace headrace::internal
