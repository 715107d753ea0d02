#include <utility>

#include "connectors/file_reader.h"
#include "connectors/record_parsers.h"
#include "headrace/sources.h"

namespace headrace {
namespace internal {
namespace {

class LinesReader final : public SourceReader<std::string>, private LineParser {
 public:
  LinesReader(Split& split, FileSplit files) : files_(split, std::move(files), *this) {}

  ReadState Read(std::vector<std::string>& out, size_t max_items) override {
    out_ = &out;
    out.reserve(max_items);
    return files_.Read(max_items);
  }
  std::string Position() const override { return files_.Position(); }

 private:
  bool Take(std::string_view line) override {
    out_->emplace_back(line);
    return true;
  }

  FileReader files_;
  std::vector<std::string>* out_ = nullptr;
};

class FileRecordReader final : public RecordReader {
 public:
  FileRecordReader(Split& split, FileSplit files, const std::optional<sources::CsvFormat>& csv)
      : parser_(csv ? CsvParser(*csv, std::ref(take_)) : JsonLinesParser(std::ref(take_))),
        files_(split, std::move(files), *parser_) {}

  ReadState Read(size_t max_items, const TakeRecord& take) override {
    take_ = take;
    return files_.Read(max_items);
  }
  std::string Position() const override { return files_.Position(); }

 private:
  TakeRecord take_;
  std::unique_ptr<LineParser> parser_;
  FileReader files_;
};

}  // namespace

RecordFiles FindRecordFiles(const std::string& path, sources::FileOptions options,
                            const std::optional<sources::CsvFormat>& csv) {
  const std::vector<FileSplit> splits = SplitFiles(path, options);
  return {NamesOf(splits), [splits, csv](Split& split) {
            return std::make_unique<FileRecordReader>(split, splits[split.index()], csv);
          }};
}

}  // namespace internal

Source<std::string> sources::FileLines(const std::string& path, FileOptions options) {
  const std::vector<internal::FileSplit> splits = internal::SplitFiles(path, options);
  return {.name = "file-lines",
          .bounded = !options.watch,
          .splits = internal::NamesOf(splits),
          .open = [splits](Split& split) {
            return std::make_unique<internal::LinesReader>(split, splits[split.index()]);
          }};
}

}  // namespace headrace
