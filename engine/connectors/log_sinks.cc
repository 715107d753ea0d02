// The sinks that write to the store, and the one that writes to the job's log.

#include <cstdio>
#include <utility>

#include "fmt/format.h"
#include "headrace/internal/typed_readers.h"
#include "headrace/sinks.h"
#include "plan/value_type.h"
#include "runtime/job_store.h"

namespace headrace {
namespace internal {
namespace {

class PublishOperator final : public Operator {
 public:
  PublishOperator(Context& context, std::string log, uint64_t max_entries)
      : Operator(context), log_(std::move(log)), max_entries_(max_entries) {}

  void Push(BatchPtr batch) override {
    context().Publish({log_, batch->Published(), max_entries_});
  }

 private:
  std::string log_;
  uint64_t max_entries_;
};

class LoggerOperator final : public Operator {
 public:
  using Operator::Operator;
  void Push(BatchPtr batch) override { fmt::print(stderr, "{}", ToLines(batch->Encoded())); }
};

}  // namespace
}  // namespace internal

AnySink sinks::Topic(const std::string& name) {
  return {.kind = "to-topic(" + name + ")",
          .make = internal::FactoryOf<internal::PublishOperator>(
              internal::CheckedLogName("topic", name), uint64_t{0}),
          .topic = name};
}

PairSink sinks::Map(const std::string& name, MapOptions options) {
  return {{.kind = "to-map(" + name + ")",
           .make = internal::FactoryOf<internal::PublishOperator>(
               internal::CheckedLogName("map", name), options.max_entries)}};
}

AnySink sinks::Logger() {
  return {.kind = "logger", .make = internal::FactoryOf<internal::LoggerOperator>()};
}

}  // namespace headrace
