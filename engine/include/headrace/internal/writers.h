// Every sink is a BatchWriter that one operator takes through the phases of a commit.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "headrace/internal/flow.h"
#include "headrace/sink.h"

namespace headrace::internal {

// Publish runs on the thread that commits, while Write may be running. With the defaults, a sink
// has nothing to publish.
class BatchWriter : public SinkPhases {
 public:
  virtual void Write(BatchPtr batch) = 0;
  // Takes what it has given to WriterContext::Refuse.
  virtual void WriteAgain(std::string_view /*record*/) {
    throw std::logic_error("this sink cannot take its dead letters again");
  }
  // No batch follows, and Prepare is called once more.
  virtual void End() {}
  std::optional<std::string> Prepare() override { return std::nullopt; }
  void Publish(const Prepared& /*prepared*/) override {}
  virtual bool has_state() const { return true; }
  // Whether what it has written stays out of sight until a commit, and it does not count that
  // itself.
  virtual bool awaits_commit() const { return false; }
};

class WriterContext : public SinkContext {
 public:
  // As Reject, with what WriteAgain needs.
  virtual void Refuse(std::string_view item, std::string_view error, std::string record) = 0;
};

using OpenWriter = std::function<std::unique_ptr<BatchWriter>(WriterContext&, Host&)>;

OperatorFactory SinkOperatorFactory(OpenWriter open);

// For a Writer that is constructed from the sink's context, its host and the arguments.
template <typename Writer, typename... Arguments>
OperatorFactory SinkOf(Arguments... arguments) {
  return SinkOperatorFactory([=](WriterContext& sink, Host& host) {
    return std::make_unique<Writer>(sink, host, arguments...);
  });
}

template <typename T>
std::vector<T> VectorOf(Batch& batch) {
  std::vector<T> items;
  MoveItems(batch, items);
  return items;
}

template <typename T>
class TypedWriter final : public BatchWriter {
 public:
  TypedWriter(SinkContext& context, Host& /*host*/, const TwoPhaseSink<T>& sink)
      : writer_(sink.open(context)) {}

  void Write(BatchPtr batch) override {
    const std::lock_guard lock(mutex_);
    writer_->Write(VectorOf<T>(*batch));
  }
  bool awaits_commit() const override { return true; }
  std::optional<std::string> Prepare() override {
    const std::lock_guard lock(mutex_);
    return writer_->Prepare();
  }
  void Publish(const Prepared& prepared) override {
    const std::lock_guard lock(mutex_);
    writer_->Publish(prepared);
  }
  std::string Position() const override {
    const std::lock_guard lock(mutex_);
    return writer_->Position();
  }

 private:
  mutable std::mutex mutex_;
  std::unique_ptr<TwoPhaseWriter<T>> writer_;
};

template <typename T>
class FlushingWriter final : public BatchWriter {
 public:
  FlushingWriter(SinkContext& context, Host& /*host*/, const Sink<T>& sink)
      : writer_(sink.open(context.position())) {}

  void Write(BatchPtr batch) override { writer_->Write(VectorOf<T>(*batch)); }
  std::optional<std::string> Prepare() override {
    position_ = writer_->Flush();
    return std::nullopt;
  }
  std::string Position() const override { return position_; }

 private:
  std::unique_ptr<SinkWriter<T>> writer_;
  std::string position_;
};

}  // namespace headrace::internal
