// The engine reads batches. A user's reader is adapted to that, and a built-in one, which makes
// columns, is given a typed face for whoever wraps it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "headrace/internal/flow.h"
#include "headrace/record.h"
#include "headrace/source.h"
#include "headrace/source_options.h"

namespace headrace::internal {

// As SourceReader.
class BatchReader {
 public:
  struct Reading {
    BatchPtr batch;
    ReadState state = ReadState::kMore;
  };
  virtual ~BatchReader() = default;
  virtual Reading Read(size_t max_items) = 0;
  virtual std::string Position() const = 0;
  // What to do once that position is committed, if anything. It may outlive the reader.
  virtual std::function<void()> Acknowledgement() const { return {}; }
  // That position as an encoded Bookmark, or nothing if it cannot tell what waits.
  virtual std::string Mark() const { return {}; }
  // Makes items of what it has given to RejectInput, or rejects it again.
  virtual BatchPtr Reread(const Column& inputs);
};

// As Split::Reject, with what Reread needs.
void RejectInput(Split& split, std::string_view item, std::string_view error, std::string input);

using OpenReader = std::function<std::unique_ptr<BatchReader>(Split&)>;

// As Source.
struct BatchSource {
  std::string name;
  bool bounded = false;
  std::vector<std::string> splits = {""};
  OpenReader open;
  std::string target;
  std::function<std::vector<std::string>()> find_splits;
};

Flow ReadFrom(Plan& plan, BatchSource source, const ValueType& type);

template <typename T>
struct TypedFace final : SourceReader<T> {
  explicit TypedFace(std::unique_ptr<BatchReader> reader) : batches(std::move(reader)) {}
  ReadState Read(std::vector<T>& out, size_t max_items) override {
    const auto [batch, state] = batches->Read(max_items);
    MoveItems(*batch, out);
    return state;
  }
  std::string Position() const override { return batches->Position(); }

  std::unique_ptr<BatchReader> batches;
};

template <typename T>
struct UsersReader final : BatchReader {
  explicit UsersReader(std::unique_ptr<SourceReader<T>> reader) : items(std::move(reader)) {}
  Reading Read(size_t max_items) override {
    std::vector<T> out;
    const ReadState state = items->Read(out, max_items);
    return {BatchOf(std::move(out)), state};
  }
  std::string Position() const override { return items->Position(); }

  std::unique_ptr<SourceReader<T>> items;
};

template <typename T>
Source<T> Typed(BatchSource source) {
  return {std::move(source.name),
          source.bounded,
          std::move(source.splits),
          [open = std::move(source.open)](Split& split) -> std::unique_ptr<SourceReader<T>> {
            return std::make_unique<TypedFace<T>>(open(split));
          },
          std::move(source.target),
          std::move(source.find_splits)};
}

template <typename T>
BatchSource Untyped(const Source<T>& source) {
  const auto open = [typed = source.open](Split& split) -> std::unique_ptr<BatchReader> {
    std::unique_ptr<SourceReader<T>> reader = typed(split);
    if (auto* face = dynamic_cast<TypedFace<T>*>(reader.get())) return std::move(face->batches);
    return std::make_unique<UsersReader<T>>(std::move(reader));
  };
  return {source.name, source.bounded, source.splits, open, source.target, source.find_splits};
}

// Most pipelines start with text, which the library has compiled.
extern template Source<std::string> Typed(BatchSource);
extern template BatchSource Untyped(const Source<std::string>&);

// ---- The built-in sources ----

// `generate(begin, end)` makes the items of those numbers.
BatchSource GeneratorSource(std::function<BatchPtr(uint64_t, uint64_t)> generate,
                            sources::GeneratorOptions options);
BatchSource LimitedSource(BatchSource source, uint64_t count, const ValueType& type);

// Returns the store's name for a "topic" or a "map". Throws if `name` cannot be one.
std::string CheckedLogName(const std::string& kind, const std::string& name);
// A topic, or a map's journal.
BatchSource LogSource(const std::string& kind, const std::string& name, const ValueType& type,
                      StartFrom start, OnLoss on_loss);

// Makes items of records. If Add throws, the record is rejected with its file and line.
class RecordConverter {
 public:
  virtual ~RecordConverter() = default;
  virtual void Add(const Record& record) = 0;
  virtual BatchPtr Finish() = 0;
};

using MakeConverter = std::function<std::unique_ptr<RecordConverter>()>;

template <typename Parse, Item T = ResultOf<Parse, const Record&>>
MakeConverter ConverterOf(Parse parse) {
  struct Converter final : RecordConverter {
    explicit Converter(Parse function) : parse(std::move(function)) {}
    void Add(const Record& record) override { out.Add(T(parse(record))); }
    BatchPtr Finish() override { return out.Finish(); }
    Parse parse;
    Builder<T> out;
  };
  return [parse] { return std::make_unique<Converter>(parse); };
}

// CSV if `csv` is given, and JSON Lines if not.
BatchSource RecordSource(const std::string& path, sources::FileOptions options,
                         const std::optional<sources::CsvFormat>& csv, MakeConverter converter);

template <typename Parse, Item T = ResultOf<Parse, const Record&>>
Source<T> RecordsAs(const std::string& path, sources::FileOptions options,
                    const std::optional<sources::CsvFormat>& csv, Parse parse) {
  return Typed<T>(RecordSource(path, std::move(options), csv, ConverterOf(parse)));
}

}  // namespace headrace::internal
