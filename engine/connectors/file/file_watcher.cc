// Reads the files of a pattern as they appear and grow. A look at all of them takes a bounded share
// of the time, and in between it looks only at those that the kernel reports.

#include <fnmatch.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <filesystem>
#include <optional>
#include <utility>

#include "connectors/file/file_reader.h"
#include "connectors/file/folder_events.h"
#include "connectors/file/watched_files.h"
#include "format/bookmark.h"
#include "platform/machine.h"

namespace headrace::internal {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLookPeriod = 250ms;
// The pause after a look at all files, in multiples of the time that it took.
constexpr int kRestFactor = 100;
// A last line needs no ending once its file has been left alone for this long.
constexpr Duration kSettleTime = 2s;
// How long a file that was rotated out of the pattern is followed after its last change.
constexpr Duration kAfterlife = 24h;

// Of more files, a bookmark lists those that were written last.
constexpr size_t kMostMarked = 200;

FilesMark MarkOf(const WatchedFiles& watched, const std::string& pattern,
                 const LineParser& parser) {
  std::vector<const WatchedFile*> files;
  for (const auto& [serial, file] : watched.all()) {
    if (!file.missing) files.push_back(&file);
  }
  const auto listed = static_cast<std::ptrdiff_t>(std::min(files.size(), kMostMarked));
  std::ranges::nth_element(files, files.begin() + listed, std::greater(),
                           [](const WatchedFile* file) { return file->status.written_ns; });
  FilesMark mark{.pattern = pattern,
                 .form = FormOf(parser, files.empty() ? FileProgress() : files[0]->progress)};
  if (!files.empty() && files[0]->progress.offset > 0 &&
      CompressionOf(files[0]->path) == Compression::kNone) {
    mark.items_per_byte = static_cast<double>(files[0]->progress.lines) /
                          static_cast<double>(files[0]->progress.offset);
  }
  for (const WatchedFile* file : files) {
    const uint64_t size = file->status.size;
    uint64_t offset = file->progress.offset;
    if (CompressionOf(file->path) != Compression::kNone) offset = file->caught_up ? size : 0;
    if (std::ssize(mark.files) < listed) {
      mark.files.push_back({file->path, file->status.inode, offset, size});
    } else {
      mark.read_bytes += offset;
      mark.unread_bytes += size - std::min(size, offset);
      mark.born_after_ns = std::max(mark.born_after_ns, file->status.born_ns);
    }
  }
  return mark;
}

// One pass over what a file had gained at the last look.
class FilePass {
 public:
  FilePass(Split& split, LineParser& parser, WatchedFile& file, FileContent content, bool binary)
      : file_(file),
        content_(std::move(content)),
        next_(file.progress.offset),
        recent_(content_.Read(next_ - std::min<uint64_t>(next_, ContentMark::kBytes),
                              std::min<uint64_t>(next_, ContentMark::kBytes))),
        feed_(split, parser, file.progress,
              {file.path, std::bind_front(&FilePass::Fill, this), binary}) {}

  // Returns whether there may be more. `may_end` allows a last line without its ending.
  bool Read(size_t max_lines, bool may_end) {
    const bool more = feed_.Feed(max_lines) == max_lines;
    if (!more && may_end && !overwritten_ && !content_.cut_short()) feed_.FeedRest();
    const uint64_t offset = file_.progress.offset;
    const size_t before = recent_.size() - (next_ - offset);
    if (offset > file_.mark.end)
      file_.mark = ContentMark::Of(std::string_view(recent_).substr(0, before), offset);
    if (before > 16 * ContentMark::kBytes) recent_.erase(0, before - ContentMark::kBytes);
    return more;
  }

  bool overwritten() const { return overwritten_; }
  bool has_rest() const { return file_.progress.offset < next_; }

 private:
  size_t Fill(std::string& out, size_t most) {
    if (!content_.compressed())
      most = std::min(most, file_.status.size - std::min(file_.status.size, next_));
    const std::string bytes = content_.Read(next_, most);
    // Asked afterwards, so that no byte of a later content gets through.
    overwritten_ |= !content_.compressed() && (bytes.size() < most || !content_.Has(file_.mark));
    if (overwritten_) return 0;
    out += bytes;
    recent_ += bytes;
    next_ += bytes.size();
    return bytes.size();
  }

  WatchedFile& file_;
  FileContent content_;
  uint64_t next_;
  std::string recent_;  // The bytes before `next_`, from some way before the offset.
  bool overwritten_ = false;
  LineFeed feed_;
};

class FileWatcher final : public FileReader {
 public:
  FileWatcher(Split& split, const FileSplit& files, LineParser& parser)
      : split_(split),
        pattern_(files.watched_pattern),
        whole_pattern_(WholePath(pattern_)),
        options_(files.options),
        parser_(parser),
        files_(split, options_.binary) {
    if (const auto& saved = split.position()) {
      std::string_view position = *saved;
      Inherit(Wire<FilePlaces>::Take(position));
      // A job started from a snapshot may have been given other files.
      other_pattern_ = !position.empty() && position != whole_pattern_;
    }
  }

  ReadState Read(size_t max_lines) override {
    if (!pass_ && waiting_.empty() && split_.Now() >= next_look_) Look();
    if (!pass_ && !waiting_.empty()) OpenNext();
    if (pass_) ReadOn(*pass_, max_lines);
    if (pass_ || !waiting_.empty()) return ReadState::kMore;
    split_.WakeAt(next_look_);
    return ReadState::kWaiting;
  }

  std::string Position() const override { return Encode(FilePlaces()) + whole_pattern_; }

  std::string Mark() const override {
    if (files_.all().size() > kMostMarked && split_.Now() < next_mark_) return mark_;
    next_mark_ = split_.Now() + 1s;
    return mark_ = EncodeBookmark(MarkOf(files_, whole_pattern_, parser_));
  }

 private:
  void Inherit(const FilePlaces& places) {
    for (const auto& [path, place] : places) {
      if (!Names(path)) continue;
      if (place.inode != 0) {
        files_.Inherit(path, place.progress, place.inode);
        continue;
      }
      // The files were read in order up to this one, and not watched.
      for (const std::string& earlier : ListFiles(pattern_)) {
        const std::optional<FoundFile> found = FindFile(earlier);
        if (!found || earlier > path) continue;
        const FileProgress whole{.offset = found->status.size, .memo = place.progress.memo};
        files_.Inherit(earlier, earlier == path ? place.progress : whole, found->status.inode);
      }
    }
  }

  // Whether ListFiles would list it, if it is a regular file.
  bool Names(const std::string& path) const {
    constexpr int kAsGlob = FNM_PATHNAME | FNM_PERIOD;
    const std::filesystem::path whole(path);
    const bool inside = whole.parent_path() / "" == std::filesystem::path(whole_pattern_) / "";
    return path == whole_pattern_ || (inside && !whole.filename().string().starts_with('.')) ||
           (!std::filesystem::exists(pattern_) &&
            fnmatch(whole_pattern_.c_str(), path.c_str(), kAsGlob) == 0);
  }

  void Look() {
    next_look_ = split_.Now() + kLookPeriod;
    const std::optional<std::set<std::string>> changed = events_.TakeChanged();
    if (changed && split_.Now() < next_look_at_all_) {
      WatchedFiles::Paths paths;
      for (const std::string& path : *changed) paths.emplace(path, Names(path));
      files_.Look(std::move(paths), /*all=*/false);
    } else {
      LookAtAll();
    }
    const std::vector<WatchedFiles::Serial> unread = files_.Unread();
    waiting_.assign(unread.begin(), unread.end());
  }

  void LookAtAll() {
    const auto start = std::chrono::steady_clock::now();
    events_.Add(whole_pattern_);
    const std::vector<std::string> listed = ListFiles(pattern_);
    WatchedFiles::Paths paths;
    std::set<std::string> folders = files_.Folders();
    for (const std::string& path : listed) {
      paths.emplace_hint(paths.end(), path, true);
      folders.insert(path.substr(0, path.rfind('/') + 1));
    }
    for (const std::string& folder : folders) events_.Add(folder);
    files_.Look(std::move(paths), /*all=*/true);
    files_.ForgetUnnamed([&](const WatchedFile& file) {
      if (other_pattern_) return !Names(file.origin);
      return file.path != file.origin && file.caught_up &&
             SystemTime() - file.status.written() > kAfterlife;
    });
    other_pattern_ = false;
    const auto spent = std::chrono::steady_clock::now() - start;
    next_look_at_all_ =
        split_.Now() + std::min<Duration>(std::chrono::ceil<Duration>(kRestFactor * spent), 2min);
  }

  void OpenNext() {
    serial_ = waiting_.front();
    waiting_.pop_front();
    WatchedFile& file = files_[serial_];
    std::optional<FileContent> content = FileContent::Open(file.path, file.status);
    if (content) {
      pass_.emplace(split_, parser_, file, *std::move(content), options_.binary);
    } else {
      LookAgain();
    }
  }

  void ReadOn(FilePass& pass, size_t max_lines) {
    WatchedFile& file = files_[serial_];
    const uint64_t offset = file.progress.offset;
    const bool awaits_ending = options_.whole_lines && file.path == file.origin &&
                               CompressionOf(file.path) == Compression::kNone;
    const std::optional<FoundFile> now = FindFile(file.path);
    const bool settled = now && now->status == file.status &&
                         std::chrono::abs(SystemTime() - file.status.written()) > kSettleTime;
    const bool more = pass.Read(max_lines, settled && !awaits_ending);
    file.caught_up = !more && !pass.overwritten() && (settled || awaits_ending || !pass.has_rest());
    if (file.caught_up || file.progress.offset != offset) files_.Save(serial_);
    if (pass.overwritten() && !more) LookAgain();
    if (!more) pass_.reset();
  }

  // The rest of this file comes before the file that has taken its place.
  void LookAgain() {
    files_.Doubt(serial_);
    const std::string& origin = files_[serial_].origin;
    while (!waiting_.empty() && files_[waiting_.front()].origin == origin) waiting_.pop_front();
  }

  Split& split_;
  const std::string pattern_;
  const std::string whole_pattern_;
  const sources::FileOptions options_;
  LineParser& parser_;
  WatchedFiles files_;
  FolderEvents events_;
  bool other_pattern_ = false;
  Timestamp next_look_ = Timestamp::min();
  Timestamp next_look_at_all_ = Timestamp::min();
  std::deque<WatchedFiles::Serial> waiting_;
  WatchedFiles::Serial serial_ = 0;
  std::optional<FilePass> pass_;
  mutable std::string mark_;
  mutable Timestamp next_mark_;
};

}  // namespace

std::unique_ptr<FileReader> WatchFiles(Split& split, const FileSplit& files, LineParser& parser) {
  return std::make_unique<FileWatcher>(split, files, parser);
}

}  // namespace headrace::internal
