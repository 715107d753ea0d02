#include "member/backlog/file_probe.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <vector>

#include "connectors/file/file_content.h"
#include "connectors/file/file_set.h"

namespace headrace::internal {
namespace {

struct Unread {
  uint64_t bytes() const { return found.status.size - offset; }
  // A file that has not been begun holds items from its making, and any other from its last change
  // or earlier.
  Timestamp oldest() const {
    const Timestamp born{Duration(found.status.born_ns / 1'000'000)};
    return offset == 0 && born > Timestamp() ? std::min(born, found.status.written())
                                             : found.status.written();
  }

  FoundFile found;
  uint64_t offset = 0;
};

// A file that was rotated lies beside its former path.
std::optional<FoundFile> FindAgain(const FilesMark::File& file) {
  const auto is_it = [&](const std::optional<FoundFile>& found) {
    return found && (file.inode == 0 || found->status.inode == file.inode);
  };
  if (auto found = FindFile(file.path); is_it(found)) return found;
  if (file.inode == 0) return std::nullopt;
  const std::filesystem::path path(file.path);
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator(path.parent_path(), gone)) {
    if (!entry.path().filename().string().starts_with(path.stem().string())) continue;
    if (auto found = FindFile(entry.path()); is_it(found)) return found;
  }
  return std::nullopt;
}

// By inode.
std::map<uint64_t, Unread> FilesOf(const FilesMark& mark) {
  std::map<uint64_t, Unread> files;
  for (const FilesMark::File& file : mark.files) {
    const std::optional<FoundFile> found = FindAgain(file);
    // One that has shrunk was emptied, and begins anew.
    if (found)
      files[found->status.inode] = {*found, found->status.size < file.offset ? 0 : file.offset};
  }
  if (mark.pattern.empty()) return files;
  for (const std::string& path : ListFiles(mark.pattern)) {
    const std::optional<FoundFile> found = FindFile(path);
    if (found && found->status.born_ns > mark.born_after_ns)
      files.try_emplace(found->status.inode, *found);
  }
  return files;
}

}  // namespace

Stretch MeasureFiles(const FilesMark& mark) {
  Stretch stretch{mark.read_bytes, mark.unread_bytes, Stretch::Unit::kBytes};
  for (const auto& [inode, file] : FilesOf(mark)) {
    stretch.done += file.offset;
    stretch.waiting += file.bytes();
  }
  stretch.bytes = stretch.waiting;
  return stretch;
}

Glimpse LookAtFiles(const FilesMark& mark) {
  constexpr uint64_t kSampleBytes = uint64_t{1} << 20;
  Glimpse glimpse{.is_whole = mark.unread_bytes == 0 && mark.form == FilesMark::Form::kLines};
  uint64_t bytes = 0;
  uint64_t lines = 0;
  for (const auto& [inode, file] : FilesOf(mark)) {
    if (file.bytes() == 0) continue;
    glimpse.oldest = std::min(glimpse.oldest.value_or(Timestamp::max()), file.oldest());
    std::string sample;
    if (bytes < kSampleBytes && mark.form != FilesMark::Form::kFramed &&
        CompressionOf(file.found.path) == Compression::kNone) {
      if (auto content = FileContent::Open(file.found.path, file.found.status))
        sample = content->Read(file.offset, std::min(file.bytes(), kSampleBytes - bytes));
    }
    const bool is_all = sample.size() == file.bytes();
    glimpse.is_whole &= is_all;
    bytes += sample.size();
    lines += std::ranges::count(sample, '\n') + (is_all && !sample.ends_with('\n') ? 1 : 0);
  }
  if (lines > 0) {
    glimpse.items_per_unit = static_cast<double>(lines) / static_cast<double>(bytes);
  } else if (mark.items_per_byte > 0) {
    glimpse.items_per_unit = mark.items_per_byte;
  }
  return glimpse;
}

}  // namespace headrace::internal
