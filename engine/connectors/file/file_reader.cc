#include "connectors/file/file_reader.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <optional>
#include <utility>

#include "connectors/file/watched_files.h"
#include "format/bookmark.h"
#include "operators/source_operator.h"

namespace headrace::internal {
namespace {

uint64_t SizeOf(const std::string& path) {
  std::error_code gone;
  const uint64_t size = std::filesystem::file_size(path, gone);
  return gone ? 0 : size;
}

class SequentialReader final : public FileReader {
 public:
  SequentialReader(Split& split, const FileSplit& files, LineParser& parser)
      : split_(split), open_(files.open), options_(files.options), parser_(parser) {
    if (const auto& saved = split.position()) {
      std::string_view position = *saved;
      places_ = Wire<FilePlaces>::Take(position);
    }
    // A job started from a snapshot may have been given other files, or have watched these.
    const bool in_order = places_.size() == 1 && places_.begin()->second.inode == 0;
    const auto resumed =
        in_order ? std::ranges::find(files.files, places_.begin()->first) : files.files.end();
    for (const auto& [key, entry] : split.internal_entries().restored) {
      const auto watched = Decode<WatchedFile>(entry);
      if (!watched.missing) places_.try_emplace(watched.path, FilePlace{watched.progress});
    }
    for (auto file = files.files.begin(); file != files.files.end(); ++file) {
      total_bytes_ += SizeOf(*file);
      if (resumed != files.files.end() && file < resumed) {
        finished_bytes_ = total_bytes_;
      } else {
        waiting_.push_back(*file);
      }
    }
    position_ = split.position().value_or(Encode(FilePlaces()));
  }

  ReadState Read(size_t max_lines) override {
    if (!feed_ && !waiting_.empty()) OpenNext();
    if (!feed_) return ReadState::kEnd;
    const ReadState state = feed_->Feed(max_lines) < max_lines ? bytes_->state() : ReadState::kMore;
    if (state == ReadState::kEnd) {
      feed_->FeedRest();
      feed_->End();
    }
    if (total_bytes_ > 0)
      split_.ReportProgress(finished_bytes_ + bytes_->stored_offset(), total_bytes_);
    if (state != ReadState::kEnd) return state;
    finished_bytes_ += bytes_->stored_offset();
    finished_lines_ += progress_.lines;
    counted_bytes_ += bytes_->stored_offset();
    feed_.reset();
    return waiting_.empty() ? ReadState::kEnd : ReadState::kMore;
  }

  std::string Position() const override {
    return path_.empty() ? position_ : Encode(FilePlaces{{path_, {progress_}}});
  }

  std::string Mark() const override {
    const uint64_t stored = feed_ ? bytes_->stored_offset() : 0;
    if (const std::optional<uint64_t> left = bytes_ ? bytes_->stored_left() : std::nullopt)
      return EncodeBookmark(CountMark{.done = finished_bytes_ + stored, .bytes = left});
    if (total_bytes_ == 0) return {};
    FilesMark mark{.read_bytes = finished_bytes_, .form = FormOf(parser_, progress_)};
    if (feed_) {
      mark.files = {{.path = path_, .offset = std::min(stored, progress_.offset), .size = size_}};
    } else if (!waiting_.empty()) {
      const std::string& next = waiting_.front();
      const bool resumes = places_.contains(next) && CompressionOf(next) == Compression::kNone;
      mark.files = {{next, 0, resumes ? places_.at(next).progress.offset : 0, SizeOf(next)}};
    }
    const uint64_t through = finished_bytes_ + (mark.files.empty() ? 0 : mark.files[0].size);
    mark.unread_bytes = total_bytes_ - std::min(total_bytes_, through);
    const uint64_t read = counted_bytes_ + (feed_ ? mark.files[0].offset : 0);
    if (read > 0) {
      mark.items_per_byte = static_cast<double>(finished_lines_ + (feed_ ? progress_.lines : 0)) /
                            static_cast<double>(read);
    }
    return EncodeBookmark(mark);
  }

 private:
  void OpenNext() {
    path_ = std::move(waiting_.front());
    waiting_.pop_front();
    size_ = SizeOf(path_);
    const auto place = places_.find(path_);
    progress_ = place == places_.end() ? FileProgress() : place->second.progress;
    bytes_ = OpenText(split_, open_, path_, progress_.offset, options_);
    feed_.emplace(
        split_, parser_, progress_,
        LineFeed::Input{path_ == kStandardStream ? "the standard input" : path_,
                        std::bind_front(&ByteStream::Read, bytes_.get()), options_.binary});
  }

  Split& split_;
  const OpenBytes open_;
  const sources::FileOptions options_;
  LineParser& parser_;
  std::string position_;  // Until a file is opened.
  FilePlaces places_;     // Where files are to be resumed.
  std::deque<std::string> waiting_;
  std::string path_;
  uint64_t size_ = 0;
  FileProgress progress_;
  std::unique_ptr<ByteStream> bytes_;
  std::optional<LineFeed> feed_;
  uint64_t finished_bytes_ = 0;
  uint64_t total_bytes_ = 0;
  // Of the files that this reader has finished itself.
  uint64_t finished_lines_ = 0;
  uint64_t counted_bytes_ = 0;
};

}  // namespace

std::unique_ptr<FileReader> ReadFiles(Split& split, const FileSplit& files, LineParser& parser) {
  return std::make_unique<SequentialReader>(split, files, parser);
}

}  // namespace headrace::internal
