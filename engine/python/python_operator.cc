// A stateless Python stage: each batch becomes a ticket, and results leave in the tickets' order.

#include <algorithm>
#include <deque>
#include <utility>

#include "python/worker_pool.h"

namespace headrace::internal {
namespace {

// How much may wait behind one slow call while the other workers go on.
constexpr size_t kMaxPendingBytes = size_t{64} << 20;
constexpr size_t kTicketOverheadBytes = 1024;

class PythonOperator final : public AsyncOperator {
 public:
  PythonOperator(Context& context, RowConverter converter, bool by_instance)
      : AsyncOperator(context), converter_(std::move(converter)), by_instance_(by_instance) {}

  ~PythonOperator() override {
    for (const Pending& pending : pending_) pending.ticket->done = true;
  }

  bool HasRoom() const override {
    return pending_.empty() || (pending_bytes_ < kMaxPendingBytes && context().pool().WantsMore());
  }

  void Push(BatchPtr batch) override {
    WorkerPool& pool = context().pool();
    auto ticket = std::make_shared<Ticket>();
    ticket->rows = converter_.pack(*batch);
    ticket->waker = context().Waker();
    ticket->stops_at_failure = !context().KeepsDeadLetters();
    if (by_instance_) ticket->worker = context().instance() % pool.size();
    if (pool.call() == PythonCall::kReduceColumns) {
      ticket->group = this;
      ticket->epoch = epoch_;
    }
    const size_t bytes = ticket->rows.Bytes(0, ticket->rows.count) + kTicketOverheadBytes;
    pending_bytes_ += bytes;
    pending_.push_back({ticket, std::move(batch->times), bytes});
    batch.reset();
    pool.Submit(std::move(ticket));
  }

  bool EmitNext() override {
    if (!pending_.front().ticket->done) {
      const absl::Status status = context().pool().status();
      if (!status.ok()) throw std::runtime_error(MessageOf(status));
      return false;
    }
    const Pending pending = std::move(pending_.front());
    pending_.pop_front();
    pending_bytes_ -= pending.bytes;
    Ticket& ticket = *pending.ticket;
    std::ranges::sort(ticket.failures, {}, &RowFailure::row);
    for (const RowFailure& failure : ticket.failures) {
      if (context().pool().call() == PythonCall::kWholeList)
        throw std::runtime_error(failure.error);
      context().Reject(DescribeRow(ticket.rows, failure.row), failure.error);
    }
    std::ranges::sort(ticket.results, {}, &ResultRange::item);
    context().Emit(converter_.unpack(ticket.results, pending.times));
    return true;
  }

  void Fence() override { ++epoch_; }

 private:
  struct Pending {
    std::shared_ptr<Ticket> ticket;
    Times times;
    size_t bytes = 0;
  };

  std::string DescribeRow(const Rows& rows, size_t row) const {
    if (rows.columns[0].width == 0) return std::string(rows.columns[0][row]);
    std::string numbers;
    for (const Column& column : rows.columns) numbers += column[row];
    return ToText(converter_.input_type, numbers);
  }

  RowConverter converter_;
  bool by_instance_;
  std::deque<Pending> pending_;
  size_t pending_bytes_ = 0;
  uint64_t epoch_ = 0;
};

}  // namespace

OperatorFactory PythonOperatorFactory(RowConverter converter, bool by_instance) {
  return FactoryOf<PythonOperator>(std::move(converter), by_instance);
}

}  // namespace headrace::internal
