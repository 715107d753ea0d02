// Takes a writer through the phases of each commit. What it prepares is state until the commit
// after its publication, so a crash at any point leaves it to be published again.

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "fmt/format.h"
#include "headrace/internal/writers.h"
#include "operators/host.h"
#include "operators/sink_state.h"

namespace headrace::internal {
namespace {

class SinkOperator final : public Operator, private WriterContext {
 public:
  SinkOperator(Host& host, OpenWriter open)
      : Operator(host),
        host_(host),
        open_(std::move(open)),
        name_(fmt::format("headrace.{}-{:x}-{}", host.info().job_id,
                          StableHash(host.info().node.name), host.info().label)) {}

  void RestoreOwn(std::string_view value) override {
    auto saved = Decode<SinkPosition>(value);
    number_ = saved_number_ = saved.number;
    position_ = std::move(saved.position);
  }

  void RestoreLabelled(Scope /*scope*/, std::string_view label, std::string_view key,
                       std::string_view value) override {
    recovered_[Decode<PendingKey>(key)] = value;
    obsolete_.emplace_back(label, key);
  }

  void Open() override {
    // Targets remember numbers, and a store that was restored from a backup has forgotten some.
    number_ = saved_number_ = std::max(number_, 1000 * context().Now().time_since_epoch().count());
    writer_ = open_(*this, host_);
    for (auto piece = recovered_.begin(); piece != recovered_.end();) {
      Prepared load{piece->first.writer, piece->first.number, "", /*recovered=*/true};
      do {
        load.data += piece->second;
        ++piece;
      } while (piece != recovered_.end() && piece->first.piece > 0);
      writer_->Publish(load);
    }
    recovered_.clear();
  }

  void Push(BatchPtr batch) override {
    if (IsReplayed(*batch)) {
      for (size_t row = 0; row < batch->size(); ++row)
        writer_->WriteAgain(batch->column().parts[1][row]);
      host_.CountHeld(batch->MemoryBytes());
    } else {
      writer_->Write(std::move(batch));
    }
    if (writer_->awaits_commit()) host_.CountHeld(1);  // Only the writer knows how much it holds.
    PassOnRefusals();
  }

  // The stage ends only when all is published, since that may still make dead letters.
  Due EmitDue(Signal signal) override {
    if (signal.kind != Signal::Kind::kEnd) return Due::kDone;
    if (!std::exchange(ended_, true)) {
      writer_->End();
      prepared_ = writer_->Prepare();
    }
    if (prepared_ || publishing_) return Due::kAfterCommit;
    PassOnRefusals();
    return Due::kDone;
  }

  void Save(StateWriter& state) override {
    if (!ended_) prepared_ = writer_->Prepare();
    PassOnRefusals();
    for (const auto& [label, key] : std::exchange(obsolete_, {})) {
      state.PutLabelled(Scope::kPending, label, key, std::nullopt);
    }
    if (prepared_) Store({name_, ++number_, *std::exchange(prepared_, std::nullopt)}, state);
    if (!writer_->has_state()) return;
    std::string position = writer_->Position();
    if (position == position_ && number_ == saved_number_) return;
    saved_number_ = number_;
    state.PutOwn(Encode(SinkPosition{number_, position_.emplace(std::move(position))}));
  }

 private:
  const std::string& writer() const override { return name_; }
  const std::optional<std::string>& position() const override { return position_; }

  void Reject(std::string_view item, std::string_view error) override { Refuse(item, error, ""); }

  void Refuse(std::string_view item, std::string_view error, std::string record) override {
    if (!host_.info().keeps_dead_letters) context().Reject(item, error);  // Only throws.
    const std::lock_guard lock(mutex_);
    refusals_.push_back({std::string(item), std::string(error), std::move(record)});
  }

  void PassOnRefusals() {
    const std::lock_guard lock(mutex_);
    for (auto& [item, error, record] : std::exchange(refusals_, {})) {
      record.empty() ? context().Reject(item, error)
                     : context().RejectForNow(item, error, {.data = std::move(record)});
    }
  }

  void Store(Prepared load, StateWriter& state) {
    std::string_view rest = load.data;
    for (uint64_t piece = 0; piece == 0 || !rest.empty(); ++piece) {
      const auto& [label, key] =
          obsolete_.emplace_back(host_.info().label, Encode(PendingKey{name_, load.number, piece}));
      state.PutLabelled(Scope::kPending, label, key,
                        TakeBytes(rest, std::min(rest.size(), kStepBytes)));
    }
    publishing_ = true;
    state.AfterCommit([this, load = std::move(load), wake = context().Waker()] {
      writer_->Publish(load);
      publishing_ = false;
      wake();
    });
  }

  Host& host_;
  const OpenWriter open_;
  const std::string name_;
  int64_t number_ = 0;
  int64_t saved_number_ = 0;
  std::optional<std::string> position_;
  std::map<PendingKey, std::string> recovered_;
  // The labels and keys of the loads that are published by the time of the next Save.
  std::vector<std::pair<std::string, std::string>> obsolete_;
  std::optional<std::string> prepared_;
  std::atomic<bool> publishing_ = false;
  bool ended_ = false;
  std::mutex mutex_;
  std::vector<Refusal> refusals_;
  std::unique_ptr<BatchWriter> writer_;
};

}  // namespace

OperatorFactory SinkOperatorFactory(OpenWriter open) {
  return FactoryOf<SinkOperator>(std::move(open));
}

}  // namespace headrace::internal
