#include "connectors/file/line_feed.h"

#include <utility>

#include "fmt/format.h"
#include "headrace/internal/readers.h"

namespace headrace::internal {
namespace {

struct RejectedRecord {
  std::string path;
  FileProgress before;
  std::string text;
};

}  // namespace

void FeedAgain(Split& split, LineParser& parser, const Column& inputs, bool binary) {
  for (size_t row = 0; row < inputs.rows; ++row) {
    auto record = Decode<RejectedRecord>(inputs[row]);
    const auto read = [&](std::string& out, size_t /*most*/) {
      out += record.text;
      return std::exchange(record.text, {}).size();
    };
    LineFeed feed(split, parser, record.before, {record.path, read, binary, /*is_again=*/true});
    feed.Feed(SIZE_MAX);
    feed.FeedRest();
    feed.End();
  }
}

LineFeed::LineFeed(Split& split, LineParser& parser, FileProgress& progress, Input input)
    : split_(split),
      parser_(parser),
      progress_(progress),
      input_(std::move(input)),
      start_(progress.offset),
      lines_(progress.lines) {
  if (parser_.reads_json() && !input_.is_again) json_.emplace(progress.memo, start_);
  parser_.Begin(progress_);
}

template <typename Function>
void LineFeed::Frame(Function function) const {
  try {
    if (json_) function();
  } catch (const std::invalid_argument& error) {
    throw UnreadableFile(fmt::format("{} {}", input_.path, error.what()));
  }
}

absl::StatusOr<size_t> LineFeed::ReadInput(std::string& out, size_t most) {
  const size_t before = out.size();
  RETURN_IF_ERROR(input_.read(out, most).status());
  Frame([&] { json_->Rewrite(std::span(out).subspan(before)); });
  return out.size() - before;
}

[[gnu::always_inline]] inline void LineFeed::Take(std::string_view line, uint64_t end,
                                                  bool is_repeated) {
  ++lines_;
  try {
    if (!input_.binary && !is_repeated) buffer_.CheckUtf8(line);
    if (!parser_.Take(line)) {
      KeepOpen({std::string(line), end, is_repeated});
      return;
    }
  } catch (...) {
    open_lines_.push_back({std::string(line), end, is_repeated});
    RejectCaught();
    return;
  }
  if (!open_lines_.empty()) open_lines_.clear();
  progress_.offset = end;
  progress_.lines = lines_;
}

void LineFeed::KeepOpen(OpenLine line) {
  // An empty line takes memory too.
  if (line.end - progress_.offset + (open_lines_.size() * sizeof(line)) > LineBuffer::kMaxLineBytes)
    throw UnreadableFile(
        fmt::format("the record that starts here does not end within the limit of {} MiB",
                    LineBuffer::kMaxLineBytes >> 20));
  open_lines_.push_back(std::move(line));
}

void LineFeed::RejectCaught() {
  const auto placed = [&](std::string_view error) {
    return fmt::format("{}, {} {}: {}", input_.path,
                       json_ && json_->is_active() ? "record" : "line", progress_.lines + 1, error);
  };
  const std::vector<OpenLine> lines = std::exchange(open_lines_, {});
  size_t blamed = lines.size();
  try {
    throw;
  } catch (const UnreadableFile& error) {
    throw UnreadableFile(placed(error.what()));
  } catch (const UnclosedRecord&) {
    if (blamed > 1 && !lines[1].is_repeated) blamed = 1;  // No line is read again and again.
  } catch (...) {  // NOLINT(bugprone-empty-catch): the whole record is to blame
  }
  std::string record;
  for (size_t i = 0; i < blamed; ++i) record.append(i > 0 ? "\n" : "").append(lines[i].text);
  RejectInput(split_, record, placed(CaughtError()),
              Encode(RejectedRecord{input_.path, progress_, record}));
  if (blamed > 0) progress_.offset = lines[blamed - 1].end;
  lines_ = progress_.lines += blamed;
  parser_.Begin(progress_);
  for (const OpenLine& line : std::span(lines).subspan(blamed)) Take(line.text, line.end, true);
}

size_t LineFeed::Feed(size_t max_lines) {
  size_t taken = 0;
  while (taken < max_lines) {
    if (const std::optional<std::string_view> line = buffer_.Next(/*at_end=*/false)) {
      ++taken;
      Take(*line, start_ + buffer_.consumed());
      continue;
    }
    parser_.Foresee({});
    try {
      if (!buffer_.Fill(std::bind_front(&LineFeed::ReadInput, this), parser_.chunk_bytes())) break;
    } catch (const std::length_error& error) {
      throw UnreadableFile(fmt::format("{}, line {}: {}", input_.path, lines_ + 1, error.what()));
    }
    parser_.Foresee(buffer_.unread());
  }
  return taken;
}

void LineFeed::FeedRest() {
  if (const std::optional<std::string_view> line = buffer_.Next(/*at_end=*/true))
    Take(*line, start_ + buffer_.consumed());
}

void LineFeed::End() {
  Frame([&] { json_->End(); });
  do {
    try {
      parser_.End();
    } catch (...) {
      RejectCaught();
    }
  } while (!open_lines_.empty());
}

}  // namespace headrace::internal
