// Feeds the lines of a split's files to a parser, and remembers how far each was read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "connectors/file_set.h"
#include "connectors/line_buffer.h"
#include "headrace/source.h"

namespace headrace::internal {

// Makes records of lines. An exception rejects the record, and UnreadableFile fails the job.
class LineParser {
 public:
  virtual ~LineParser() = default;
  // Starts or resumes a file. `memo` is the parser's to fill, and is saved with the position.
  virtual void Begin(std::string& /*memo*/) {}
  // Returns false if the record goes on in the next line.
  virtual bool Take(std::string_view line) = 0;
  // At the end of a file that will not grow.
  virtual void End() {}
};

class FileReader {
 public:
  FileReader(Split& split, FileSplit files, LineParser& parser);

  ReadState Read(size_t max_lines);
  std::string Position() const;

 private:
  struct Progress {
    uint64_t offset = 0;  // The end of the last whole record.
    uint64_t lines = 0;
    std::string memo;
    uint64_t inode = 0;  // Of a watched file.
  };
  struct OpenFile {
    std::string path;
    Progress& progress;
    Descriptor descriptor;
    uint64_t start = 0;
    uint64_t lines = 0;
    LineBuffer buffer;
    bool at_end = false;
    std::string partial_record;
  };

  bool watching() const { return !files_.watched_pattern.empty(); }
  void FindGrownFiles();
  void OpenNext();
  // Returns how many lines it took, which is less than `max_lines` only at the end of the file.
  size_t ReadLines(OpenFile& file, size_t max_lines);
  template <typename Function>
  void Parse(OpenFile& file, std::string_view line, Function parse);

  Split& split_;
  FileSplit files_;
  LineParser& parser_;
  // When watching, of every file. Otherwise of the last one opened, since those before it are done.
  std::map<std::string, Progress> progress_;
  std::deque<std::string> waiting_;
  std::optional<OpenFile> file_;
  Timestamp next_look_;
  uint64_t finished_bytes_ = 0;
  uint64_t total_bytes_ = 0;
};

}  // namespace headrace::internal
