#include "connectors/file_reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "fmt/format.h"

namespace headrace::internal {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr Duration kWatchPeriod = 250ms;
// A watched file's last line needs no ending once the file has been left alone for this long.
constexpr Duration kSettleTime = 2s;

uint64_t SizeOf(const std::string& path) {
  std::error_code gone;
  const uint64_t size = fs::file_size(path, gone);
  return gone ? 0 : size;
}

bool HasSettled(const std::string& path) {
  std::error_code gone;
  const fs::file_time_type written = fs::last_write_time(path, gone);
  return gone || fs::file_time_type::clock::now() - written > kSettleTime;
}

}  // namespace

FileReader::FileReader(Split& split, FileSplit files, LineParser& parser)
    : split_(split), files_(std::move(files)), parser_(parser) {
  if (const auto& saved = split.position()) progress_ = Decode<decltype(progress_)>(*saved);
  // A job started from a snapshot may have been given other files.
  const auto resumed = progress_.empty()
                           ? files_.files.end()
                           : std::ranges::find(files_.files, progress_.begin()->first);
  for (auto file = files_.files.begin(); file != files_.files.end(); ++file) {
    total_bytes_ += SizeOf(*file);
    if (resumed != files_.files.end() && file < resumed) {
      finished_bytes_ = total_bytes_;
    } else {
      waiting_.push_back(*file);
    }
  }
}

std::string FileReader::Position() const { return Encode(progress_); }

ReadState FileReader::Read(size_t max_lines) {
  if (!file_ && waiting_.empty() && watching() && split_.Now() >= next_look_) FindGrownFiles();
  if (!file_ && !waiting_.empty()) OpenNext();
  if (file_) {
    const bool finished = ReadLines(*file_, max_lines) < max_lines;
    if (!watching()) split_.ReportProgress(finished_bytes_ + file_->progress.offset, total_bytes_);
    if (!finished) return ReadState::kMore;
    finished_bytes_ += file_->progress.offset;
    file_.reset();
  }
  if (!waiting_.empty()) return ReadState::kMore;
  if (!watching()) return ReadState::kEnd;
  split_.WakeAt(next_look_);
  return ReadState::kWaiting;
}

void FileReader::FindGrownFiles() {
  next_look_ = split_.Now() + kWatchPeriod;
  const std::vector<std::string> files = ListFiles(files_.watched_pattern);
  std::erase_if(progress_,
                [&](const auto& known) { return !std::ranges::binary_search(files, known.first); });
  for (const std::string& path : files) {
    Progress& progress = progress_[path];
    struct stat file{};
    if (stat(path.c_str(), &file) != 0) continue;
    const auto size = static_cast<uint64_t>(file.st_size);
    // It was replaced or emptied, as rotated logs are.
    if (file.st_ino != progress.inode || size < progress.offset) progress = {.inode = file.st_ino};
    if (size > progress.offset) waiting_.push_back(path);
  }
}

void FileReader::OpenNext() {
  const std::string path = std::move(waiting_.front());
  waiting_.pop_front();
  absl::StatusOr<Descriptor> descriptor = Descriptor::Open(path, O_RDONLY);
  if (watching() && absl::IsNotFound(descriptor.status())) return;
  if (!descriptor.ok()) throw std::runtime_error(MessageOf(descriptor.status()));
  if (!watching() && !progress_.contains(path)) progress_.clear();
  Progress& progress = progress_[path];
  if (!watching() && SizeOf(path) < progress.offset) {
    throw std::runtime_error(path +
                             " is shorter than the part of it that the job has already read");
  }
  lseek(descriptor->number(), static_cast<off_t>(progress.offset), SEEK_SET);
  file_.emplace(OpenFile{path, progress, *std::move(descriptor), progress.offset, progress.lines});
  parser_.Begin(progress.memo);
}

template <typename Function>
void FileReader::Parse(OpenFile& file, std::string_view line, Function parse) {
  try {
    if (!parse()) {
      file.partial_record.append(line).push_back('\n');
      if (file.partial_record.size() <= LineBuffer::kMaxLineBytes) return;
      throw UnreadableFile("the record that starts here never ends");
    }
  } catch (const std::exception& error) {
    const std::string problem =
        fmt::format("{}, line {}: {}", file.path, file.progress.lines + 1, error.what());
    if (dynamic_cast<const UnreadableFile*>(&error) != nullptr) throw UnreadableFile(problem);
    split_.Reject(file.partial_record.append(line), problem);
    parser_.Begin(file.progress.memo);
  }
  file.partial_record.clear();
  file.progress.offset = file.start + file.buffer.consumed();
  file.progress.lines = file.lines;
}

size_t FileReader::ReadLines(OpenFile& file, size_t max_lines) {
  for (size_t taken = 0; taken < max_lines;) {
    if (const std::optional<std::string_view> line = file.buffer.Next(file.at_end)) {
      ++taken;
      ++file.lines;
      Parse(file, *line, [&] {
        if (!files_.binary) file.buffer.CheckUtf8(*line);
        return parser_.Take(*line);
      });
    } else if (file.at_end) {
      if (watching()) return taken;
      Parse(file, "", [&] {
        parser_.End();
        return true;
      });
      return taken;
    } else if (!file.buffer.Fill(file.descriptor)) {
      if (watching() && !HasSettled(file.path)) return taken;
      file.at_end = true;
    }
  }
  return max_lines;
}

}  // namespace headrace::internal
