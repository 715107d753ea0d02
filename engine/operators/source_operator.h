// Runs a source's reader as an operator, and keeps its position as state.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "headrace/internal/readers.h"
#include "operators/host.h"

namespace headrace::internal {

// The parts of a position that is too large to be written whole at each commit.
struct SplitEntries {
  std::map<std::string, std::string> restored;                // While the reader is opened.
  std::map<std::string, std::optional<std::string>> changed;  // Nothing deletes one.
};

class SourceOperator final : public Operator {
 public:
  SourceOperator(Host& host, OpenReader open)
      : Operator(host), host_(host), open_(std::move(open)) {}

  void RestoreOwn(std::string_view value) override { saved_ = value; }
  void RestoreLabelled(Scope scope, std::string_view label, std::string_view key,
                       std::string_view value) override;
  void Open() override;
  // Its only input is its own dead letters.
  void Push(BatchPtr batch) override;
  void Advance(Signal signal) override;
  void Save(StateWriter& state) override;

  BatchReader::Reading Read(size_t max_items) { return reader_->Read(max_items); }

 private:
  void NotePosition();

  Host& host_;
  OpenReader open_;
  std::optional<std::string> saved_;
  std::string position_;
  std::optional<std::string> mark_;
  std::function<void()> acknowledgement_;
  SplitEntries entries_;
  std::optional<Split> split_;
  std::unique_ptr<BatchReader> reader_;
};

}  // namespace headrace::internal
