#include "ends/file_rows.h"

#include <algorithm>
#include <set>
#include <utility>

#include "connectors/file/file_reader.h"
#include "connectors/file/foresight.h"
#include "connectors/file/record_parsers.h"
#include "fmt/format.h"
#include "format/scalar_text.h"
#include "platform/text.h"
#include "rows/json.h"
#include "rows/schema.h"

namespace headrace::internal {
namespace {

class JsonRows final : public LineParser {
 public:
  JsonRows(const Layout& layout, Column& rows)
      : layout_(layout), filler_(layout, {}), rows_(rows) {}

  bool Take(std::string_view line) override {
    if (line.starts_with('{') || !Trim(line).empty()) json_.AddRow(line, layout_, filler_, rows_);
    return true;
  }
  bool reads_json() const override { return true; }

 private:
  const Layout& layout_;
  RowFiller filler_;
  JsonReader json_;
  Column& rows_;
};

class CsvRows {
 public:
  CsvRows(const Layout& layout, NumberSpelling numbers, Column& rows)
      : layout_(layout), filler_(layout, {true, numbers}), rows_(rows) {}

  void Add(const CsvRecord& record) {
    if (record.header_serial() != header_serial_) {
      TakeHeader(record.header());
      header_serial_ = record.header_serial();
    }
    const std::span<const std::string_view> cells = record.cells();
    if (layout_.spread()) {
      filler_.AddRecord(rows_, [&](auto set) {
        for (const auto& [cell, place] : places_) {
          if (cell < cells.size()) set(place, Any::Text(cells[cell]));
        }
      });
      return;
    }
    scratch_.clear();
    bool has_unnamed = false;
    for (size_t cell = 0; cell < header_.size(); ++cell) {
      if (header_[cell].empty() && (cell >= cells.size() || cells[cell].empty())) continue;
      // One is the index that pandas writes.
      if (header_[cell].empty() && std::exchange(has_unnamed, true))
        throw UnreadableFile(
            "the first row, which is the header, leaves several of this row's columns with no "
            "name: if it is a title, give a schema");
      PutAny(Any::Text(header_[cell]), scratch_);
      PutAny(cell < cells.size() ? Any::Text(cells[cell]) : Any(), scratch_);
    }
    AddCell(rows_, planned::Type::ANY, {.tag = Any::Tag::kDict, .bytes = scratch_});
  }

 private:
  void TakeHeader(const std::vector<std::string>& header) {
    places_.clear();
    std::set<std::string_view> names;
    for (size_t cell = 0; cell < header.size(); ++cell) {
      const std::string name(Trim(header[cell]));
      if (!layout_.spread() && !name.empty() && !names.insert(header[cell]).second)
        throw UnreadableFile(fmt::format("the header has the column '{}' twice", name));
      for (int place = 0; place < layout_.item().parts_size(); ++place) {
        const std::string& field = layout_.item().parts(place).name();
        if (ColumnName(name, true) != ColumnName(field, true)) continue;
        if (!names.insert(field).second)
          throw UnreadableFile(fmt::format("the header has the column '{}' twice", name));
        places_.emplace_back(cell, place);
      }
    }
    if (layout_.spread() && places_.empty())
      throw UnreadableFile(fmt::format("the header has none of the schema's fields, only {}",
                                       Shorten(fmt::format("{}", fmt::join(header, ", ")))));
    header_ = header;
  }

  const Layout& layout_;
  RowFiller filler_;
  Column& rows_;
  std::vector<std::string> header_;
  uint64_t header_serial_ = 0;
  std::vector<std::pair<size_t, size_t>> places_;  // A cell, and its field.
  std::string scratch_;
};

std::unique_ptr<LineParser> RowParser(const planned::Read& read, const Layout& layout,
                                      Column& rows) {
  if (read.end().format() == planned::JSON) return std::make_unique<JsonRows>(layout, rows);
  sources::CsvFormat format{.header = !read.lacks_header()};
  for (const planned::Type& field : layout.item().parts()) {
    if (!format.header || (!field.optional() && !field.has_fallback()))
      format.columns.push_back(field.name());
  }
  const NumberSpelling numbers{read.decimal_comma(), read.thousands()};
  return CsvParser(
      std::move(format),
      [csv = std::make_shared<CsvRows>(layout, numbers, rows)](const Record& record) {
        csv->Add(static_cast<const CsvRecord&>(record));
      },
      /*columns_are_identifiers=*/true);
}

class FileRowReader final : public BatchReader, private LineParser {
 public:
  FileRowReader(Split& split, const FileSplit& files, planned::Read read,
                std::shared_ptr<const Layout> layout)
      : split_(split),
        read_(std::move(read)),
        layout_(std::move(layout)),
        rows_(layout_->type()),
        in_order_(RowParser(read_, *layout_, rows_)),
        files_(OpenFiles(split, files, *this)) {}

  Reading Read(size_t max_items) override {
    rows_ = Column(layout_->type(), max_items);
    const ReadState state = files_->Read(max_items);
    EndRun();
    return {Batch::Of(std::move(rows_)), state};
  }
  std::string Position() const override { return files_->Position(); }
  std::string Mark() const override { return files_->Mark(); }

  BatchPtr Reread(const Column& inputs) override {
    Column rows(layout_->type(), inputs.rows);
    FeedAgain(split_, *RowParser(read_, *layout_, rows), inputs, /*binary=*/false);
    return Batch::Of(std::move(rows));
  }

 private:
  struct Piece {
    std::vector<std::string_view> lines;
    std::shared_ptr<Column> rows;  // One for each of those.
  };

  void Begin(FileProgress& progress) override {
    foresight_.Begin(progress);
    in_order_->Begin(progress);
  }
  size_t chunk_bytes() const override { return foresight_.chunk_bytes(); }
  void End() override { in_order_->End(); }
  bool reads_json() const override { return in_order_->reads_json(); }

  void Foresee(std::string_view text) override {
    foresight_.Foresee(text, [this](std::string_view part, const FileProgress& progress) {
      constexpr size_t kUsualLineBytes = 64;
      Piece piece{.rows = std::make_shared<Column>(layout_->type(), part.size() / kUsualLineBytes)};
      piece.lines.reserve(part.size() / kUsualLineBytes);
      ParseEachLine(part, *RowParser(read_, *layout_, *piece.rows), progress,
                    [&](std::string_view line) {
                      if (piece.rows->rows > piece.lines.size()) piece.lines.push_back(line);
                    });
      return piece;
    });
  }

  bool Take(std::string_view line) override {
    const std::optional<size_t> row = foresight_.Find(line);
    if (row == run_end_ && run_ == foresight_.piece().rows) {
      ++run_end_;
      return true;
    }
    EndRun();
    if (row) {
      run_ = foresight_.piece().rows;
      run_begin_ = *row;
      run_end_ = *row + 1;
      return true;
    }
    const size_t before = rows_.rows;
    const bool ends_record = in_order_->Take(line);
    foresight_.TookInOrder(ends_record, rows_.rows > before);
    return ends_record;
  }

  void EndRun() {
    if (run_) AppendRows(rows_, *std::exchange(run_, nullptr), run_begin_, run_end_);
  }

  Split& split_;
  const planned::Read read_;
  const std::shared_ptr<const Layout> layout_;
  Column rows_;
  const std::unique_ptr<LineParser> in_order_;
  // Rows of a piece that have been taken, and have yet to be copied.
  std::shared_ptr<Column> run_;
  size_t run_begin_ = 0;
  size_t run_end_ = 0;
  Foresight<Piece> foresight_;
  const std::unique_ptr<FileReader> files_;
};

}  // namespace

BatchSource FileRows(const planned::Read& read, const FileSet& files,
                     std::shared_ptr<const Layout> layout) {
  return files.Source(read.end().format() == planned::CSV ? "csv" : "json-lines",
                      [read, layout = std::move(layout)](Split& split, const FileSplit& some) {
                        return std::make_unique<FileRowReader>(split, some, read, layout);
                      });
}

}  // namespace headrace::internal
