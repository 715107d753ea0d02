#include "python/call_operator.h"

#include <utility>

#include "python/worker_pool.h"

namespace headrace::internal {
namespace {

// How much may wait behind one slow call while the other workers go on.
constexpr size_t kMaxPendingBytes = size_t{64} << 20;
// Of one batch, whose items may be far smaller.
constexpr size_t kMostResultBytes = size_t{16} << 20;
constexpr size_t kTicketOverheadBytes = 1024;

}  // namespace

CallOperator::~CallOperator() {
  for (const Pending& pending : pending_) pending.ticket->done = true;
}

bool CallOperator::HasRoom() const {
  return pending_.empty() || (pending_bytes_ < kMaxPendingBytes && host_.pool().WantsMore());
}

void CallOperator::Submit(BatchPtr items, Column input) {
  WorkerPool& pool = host_.pool();
  auto ticket = std::make_shared<Ticket>();
  ticket->input = std::move(input);
  ticket->waker = context().Waker();
  ticket->stops_at_failure = sharing_.stops_at_failure;
  ticket->continued = host_.continued();
  ticket->replayed = host_.replaying();
  if (sharing_.one_worker) ticket->worker = host_.info().instance % pool.size();
  if (sharing_.apart) {
    ticket->group = this;
    ticket->epoch = epoch_;
  }
  const size_t bytes = items->MemoryBytes() + kTicketOverheadBytes;
  pending_bytes_ += bytes;
  pending_.push_back({ticket, std::move(items), bytes});
  pool.Submit(std::move(ticket));
}

bool CallOperator::EmitNext() {
  if (!pending_.front().ticket->done) {
    const absl::Status status = host_.pool().status();
    if (!status.ok()) throw std::runtime_error(MessageOf(status));
    return false;
  }
  const Pending pending = std::move(pending_.front());
  pending_.pop_front();
  pending_bytes_ -= pending.bytes;
  pending.ticket->Sort();
  size_t result_bytes = 1;
  for (const ResultRange& range : pending.ticket->results)
    result_bytes += range.results.Bytes(0, range.results.rows);
  host_.LimitBatches(kMostResultBytes * pending.ticket->input.rows / result_bytes);
  EmitResults(*pending.items, *pending.ticket);
  return true;
}

void CallOperator::Flush() { host_.pool().Flush(); }

}  // namespace headrace::internal
