#include <utility>

#include "connectors/file/file_reader.h"
#include "connectors/file/record_parsers.h"
#include "headrace/sources.h"

namespace headrace {
namespace internal {
namespace {

// The memo is empty until a line has yielded an item.
class LinesReader final : public BatchReader, private LineParser {
 public:
  LinesReader(Split& split, const FileSplit& files, CleanLine clean)
      : split_(split),
        binary_(files.options.binary),
        clean_(std::move(clean)),
        files_(OpenFiles(split, files, *this)) {}

  Reading Read(size_t max_items) override {
    out_ = Column(TypeOf<std::string>(), max_items);
    out_.values.Reserve(last_bytes_ + (last_bytes_ / 16));
    const ReadState state = files_->Read(max_items);
    last_bytes_ = out_.values.size();
    return {Batch::Of(std::move(out_)), state};
  }
  std::string Position() const override { return files_->Position(); }
  std::string Mark() const override { return files_->Mark(); }

  BatchPtr Reread(const Column& inputs) override {
    out_ = Column(TypeOf<std::string>());
    FileProgress* const of_file = progress_;
    FeedAgain(split_, *this, inputs, binary_);
    progress_ = of_file;
    return Batch::Of(std::move(out_));
  }

 private:
  void Begin(FileProgress& progress) override { progress_ = &progress; }

  bool reads_lines() const override { return true; }

  bool Take(std::string_view line) override {
    if (!clean_) {
      out_.AddString(line);
    } else if (auto item = clean_({line, progress_->lines + 1, progress_->memo.empty()})) {
      out_.AddString(*item);
      if (progress_->memo.empty()) progress_->memo.resize(1);
    }
    return true;
  }

  Split& split_;
  const bool binary_;
  const CleanLine clean_;
  std::unique_ptr<FileReader> files_;
  FileProgress* progress_ = nullptr;
  Column out_;
  size_t last_bytes_ = 0;
};

class FileRecordReader final : public BatchReader {
 public:
  FileRecordReader(Split& split, const FileSplit& files,
                   const std::optional<sources::CsvFormat>& csv,
                   std::unique_ptr<RecordConverter> converter)
      : split_(split),
        converter_(std::move(converter)),
        make_parser_([csv](TakeRecord take) {
          return csv ? CsvParser(*csv, std::move(take)) : JsonLinesParser(std::move(take));
        }),
        parser_(ParallelParser(make_parser_, take_)),
        files_(OpenFiles(split, files, *parser_)) {}

  Reading Read(size_t max_items) override {
    const ReadState state = files_->Read(max_items);
    return {converter_->Finish(), state};
  }
  std::string Position() const override { return files_->Position(); }
  std::string Mark() const override { return files_->Mark(); }

  BatchPtr Reread(const Column& inputs) override {
    FeedAgain(split_, *make_parser_(take_), inputs, /*binary=*/false);
    return converter_->Finish();
  }

 private:
  Split& split_;
  std::unique_ptr<RecordConverter> converter_;
  const TakeRecord take_ = [this](const Record& record) { converter_->Add(record); };
  const std::function<std::unique_ptr<LineParser>(TakeRecord)> make_parser_;
  std::unique_ptr<LineParser> parser_;
  std::unique_ptr<FileReader> files_;
};

}  // namespace

BatchSource RecordSource(const std::string& path, sources::FileOptions options,
                         const std::optional<sources::CsvFormat>& csv, MakeConverter converter) {
  return LocalFiles(path, options)
      .Source(csv ? "csv" : "json-lines",
              [csv, converter = std::move(converter)](Split& split, const FileSplit& files) {
                return std::make_unique<FileRecordReader>(split, files, csv, converter());
              });
}

BatchSource LineSource(const FileSet& files, CleanLine clean) {
  return files.Source("file-lines",
                      [clean = std::move(clean)](Split& split, const FileSplit& some) {
                        return std::make_unique<LinesReader>(split, some, clean);
                      });
}

}  // namespace internal

Source<std::string> sources::FileLines(const std::string& path, FileOptions options) {
  return internal::Typed<std::string>(internal::LineSource(internal::LocalFiles(path, options)));
}

}  // namespace headrace
