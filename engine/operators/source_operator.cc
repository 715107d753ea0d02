#include "operators/source_operator.h"

#include <stdexcept>
#include <utility>

#include "format/bookmark.h"

namespace headrace {

size_t Split::index() const { return host_.info().instance; }
const std::string& Split::name() const { return host_.info().label; }
bool Split::added() const { return !position_ && host_.continued(); }
Timestamp Split::Now() const { return host_.Now(); }
void Split::WakeAt(Timestamp time) { host_.WakeAt(time); }
std::function<void()> Split::Waker() { return host_.Waker(); }
void Split::Reject(std::string_view input, std::string_view error) { host_.Reject(input, error); }
void Split::ReportProgress(uint64_t done, uint64_t total) { host_.ReportProgress(done, total); }

namespace internal {

template Source<std::string> Typed(BatchSource);
template BatchSource Untyped(const Source<std::string>&);

BatchPtr BatchReader::Reread(const Column& /*inputs*/) {
  throw std::logic_error("this source cannot read its dead letters again");
}

void RejectInput(Split& split, std::string_view item, std::string_view error, std::string input) {
  split.internal_host().RejectForNow(item, error, {.data = std::move(input)});
}

Flow ReadFrom(Plan& plan, BatchSource source, const ValueType& type) {
  const NodeId node = plan.Add({.kind = source.name,
                                .make = FactoryOf<SourceOperator>(std::move(source.open)),
                                .state_type = PositionType(source.name),
                                .target = source.target.empty() ? source.name : source.target,
                                .bounded = source.bounded,
                                .splits = std::move(source.splits),
                                .find_splits = std::move(source.find_splits)});
  return {plan, node, type};
}

void SourceOperator::RestoreLabelled(Scope /*scope*/, std::string_view /*label*/,
                                     std::string_view key, std::string_view value) {
  entries_.restored.emplace(key, value);
}

void SourceOperator::Open() {
  reader_ = open_(split_.emplace(host_, saved_, entries_));
  entries_.restored.clear();
}

void SourceOperator::Push(BatchPtr batch) {
  context().Emit(reader_->Reread(batch->column().parts[1]));
}

void SourceOperator::Advance(Signal signal) {
  if (signal.kind == Signal::Kind::kEnd) {
    // It may hold a share of what the other splits need.
    NotePosition();
    reader_.reset();
  }
  context().Forward(signal);
}

void SourceOperator::NotePosition() {
  std::string position = reader_->Position();
  if (position == position_) return;
  position_ = std::move(position);
  acknowledgement_ = reader_->Acknowledgement();
}

void SourceOperator::Save(StateWriter& state) {
  if (reader_) NotePosition();
  std::string mark = reader_ ? reader_->Mark() : EncodeBookmark(CountMark{.items = 0});
  if (mark != mark_) host_.ReportBookmark(mark_.emplace(std::move(mark)));
  if (position_ != saved_) state.PutOwn(saved_.emplace(position_));
  if (acknowledgement_) state.AfterCommit(std::exchange(acknowledgement_, {}));
  for (const auto& [key, value] : std::exchange(entries_.changed, {})) {
    state.PutLabelled(Scope::kEntry, host_.info().label, key, value);
  }
}

}  // namespace internal
}  // namespace headrace
