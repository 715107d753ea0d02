// Feeds the lines of one file to a parser, and keeps count of how far that has come.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/file/json_framing.h"
#include "connectors/file/line_buffer.h"
#include "headrace/internal/column.h"
#include "headrace/source.h"

namespace headrace::internal {

struct FileProgress {
  uint64_t offset = 0;  // The end of the last whole record.
  uint64_t lines = 0;
  std::string memo;  // The parser's to fill.
};

// Only the first line of a record is to blame, and the others are records of their own.
class UnclosedRecord : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

// Makes records of lines. An exception rejects the record, and UnreadableFile fails the job.
class LineParser {
 public:
  virtual ~LineParser() = default;
  // Starts or resumes a file. `progress` stays valid until the next call.
  virtual void Begin(FileProgress& /*progress*/) {}
  // Returns false if the record goes on in the next line.
  virtual bool Take(std::string_view line) = 0;
  // The lines that Take gets next lie in this text, which stays until the next call.
  virtual void Foresee(std::string_view /*text*/) {}
  // How much of it to read at once.
  virtual size_t chunk_bytes() const { return LineBuffer::kChunkBytes; }
  // At the end of a file that will not grow.
  virtual void End() {}
  // Each is a record of its own.
  virtual bool reads_lines() const { return false; }
  // It then gets each record as a line, whatever the file's form, and leaves the memo alone.
  virtual bool reads_json() const { return false; }
};

// Gives the parser records that a LineFeed has rejected.
void FeedAgain(Split& split, LineParser& parser, const Column& inputs, bool binary);

class LineFeed {
 public:
  struct Input {
    std::string path;
    LineBuffer::Read read;  // From the offset of the progress.
    bool binary = false;
    bool is_again = false;  // It has one record, in the form in which the parser got it before.
  };

  LineFeed(Split& split, LineParser& parser, FileProgress& progress, Input input);
  LineFeed(const LineFeed&) = delete;
  ~LineFeed() { parser_.Foresee({}); }

  // Returns how many lines it took, which is less than `max_lines` only if `read` has no more.
  size_t Feed(size_t max_lines);
  // After that: takes what is left as a line.
  void FeedRest();
  // After that: tells the parser that nothing follows.
  void End();

 private:
  struct OpenLine {
    std::string text;
    uint64_t end = 0;
    bool is_repeated = false;
  };

  absl::StatusOr<size_t> ReadInput(std::string& out, size_t most);
  void Take(std::string_view line, uint64_t end, bool is_repeated = false);
  void KeepOpen(OpenLine line);
  void RejectCaught();
  template <typename Function>
  void Frame(Function function) const;

  Split& split_;
  LineParser& parser_;
  FileProgress& progress_;
  const Input input_;
  const uint64_t start_;
  uint64_t lines_;
  LineBuffer buffer_;
  std::optional<JsonFraming> json_;
  std::vector<OpenLine> open_lines_;  // Of a record that goes on.
};

}  // namespace headrace::internal
