// Feeds the lines of a split's files to a parser, and remembers how far each was read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "connectors/file/clean_line.h"
#include "connectors/file/file_set.h"
#include "connectors/file/line_feed.h"
#include "format/bookmark.h"
#include "headrace/sources.h"

namespace headrace::internal {

class FileReader {
 public:
  virtual ~FileReader() = default;
  virtual ReadState Read(size_t max_lines) = 0;
  virtual std::string Position() const = 0;
  virtual std::string Mark() const = 0;
};

// What the position of either reader starts with. It has the last file that ReadFiles opened, and
// from version 1 each file that was watched. WatchFiles keeps those as the split's entries.
struct FilePlace {
  FileProgress progress;
  uint64_t inode = 0;  // Of a watched file.
};
using FilePlaces = std::map<std::string, FilePlace>;

inline FilesMark::Form FormOf(const LineParser& parser, const FileProgress& progress) {
  using Form = FilesMark::Form;
  if (!parser.reads_json()) return parser.reads_lines() ? Form::kLines : Form::kRecords;
  if (!progress.memo.empty()) return Form::kFramed;
  return progress.lines > 0 ? Form::kLines : Form::kRecords;
}

// Once, one after another.
std::unique_ptr<FileReader> ReadFiles(Split& split, const FileSplit& files, LineParser& parser);
// For ever, as they appear, grow and are rotated.
std::unique_ptr<FileReader> WatchFiles(Split& split, const FileSplit& files, LineParser& parser);

inline std::unique_ptr<FileReader> OpenFiles(Split& split, const FileSplit& files,
                                             LineParser& parser) {
  return files.options.watch ? WatchFiles(split, files, parser) : ReadFiles(split, files, parser);
}

// An item for each line, or for each that `clean` gives one for.
BatchSource LineSource(const FileSet& files, CleanLine clean = {});

}  // namespace headrace::internal
