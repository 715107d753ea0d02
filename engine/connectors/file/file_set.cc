#include "connectors/file/file_set.h"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <stdexcept>

#include "connectors/file/codecs.h"
#include "fmt/format.h"
#include "platform/machine.h"
#include "protocol/job_environment.h"

namespace headrace::internal {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view kAnyFolders = "**/";

std::vector<std::string> Glob(std::string pattern) {
  if (pattern.ends_with("/**")) pattern += "/*";
  const size_t stars = pattern.starts_with(kAnyFolders) ? 0 : pattern.find("/**/") + 1;
  if (pattern.compare(stars, kAnyFolders.size(), kAnyFolders) != 0) {
    glob_t matches{};
    glob(pattern.c_str(), GLOB_NOSORT, nullptr, &matches);
    std::vector<std::string> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
    globfree(&matches);
    return paths;
  }
  // One level after another, for as long as there are new folders. A link to a folder may be a
  // circle.
  constexpr int kMaxDepth = 32;
  std::vector<std::string> paths;
  std::string folders = pattern.substr(0, stars);
  std::set<fs::path> seen;
  std::error_code absent;
  const auto has_new_folder = [&] {
    const size_t before = seen.size();
    for (const std::string& folder : Glob(folders)) seen.insert(fs::canonical(folder, absent));
    return seen.size() > before;
  };
  for (int depth = 0; has_new_folder() || depth == 0; ++depth, folders += "*/") {
    if (depth == kMaxDepth) {
      throw std::invalid_argument(
          fmt::format("{} leads more than {} folders deep, which is the most that ** stands for",
                      pattern, kMaxDepth - 1));
    }
    std::ranges::move(Glob(folders + pattern.substr(stars + kAnyFolders.size())),
                      std::back_inserter(paths));
  }
  seen.clear();
  std::erase_if(paths,
                [&](auto& path) { return !seen.insert(fs::canonical(path, absent)).second; });
  return paths;
}

// Those of a folder's partitions too, which are folders called NAME=VALUE.
std::vector<std::string> ListWithPartitions(const std::string& pattern) {
  std::vector<std::string> files = ListFiles(pattern);
  std::error_code no_folder;
  for (const fs::directory_entry& entry : fs::directory_iterator(pattern, no_folder)) {
    const std::string name = entry.path().filename();
    if (name[0] != '.' && name.find('=') != std::string::npos && entry.is_directory() &&
        !entry.is_symlink())
      std::ranges::move(ListWithPartitions(entry.path()), std::back_inserter(files));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::string WholePath(const std::string& path) {
  return path.empty() ? path : fs::absolute(path).lexically_normal().string();
}

std::vector<std::string> ListFiles(const std::string& pattern) {
  std::vector<std::string> files;
  std::error_code absent;
  if (fs::is_directory(pattern, absent)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(pattern)) {
      if (!entry.path().filename().string().starts_with('.')) files.push_back(entry.path());
    }
  } else if (fs::exists(pattern, absent)) {
    files.push_back(pattern);
  } else {
    files = Glob(pattern);
  }
  std::erase_if(files, [&](const std::string& file) { return !fs::is_regular_file(file, absent); });
  for (std::string& file : files) file = WholePath(file);
  std::ranges::sort(files);
  return files;
}

BatchSource FileSet::Source(
    std::string name,
    std::function<std::unique_ptr<BatchReader>(Split&, const FileSplit&)> open) const {
  return {std::move(name), bounded, splits,
          [files = files_of, open = std::move(open)](Split& split) {
            return open(split, files(split));
          },
          target};
}

FileSet LocalFiles(const std::string& pattern, const sources::FileOptions& options) {
  constexpr size_t kMaxSplits = 512;  // Each keeps a file open.
  const auto all = [&](FileSplit files) -> FileSet {
    return {pattern == kStandardStream ? pattern : WholePath(pattern),
            files.watched_pattern.empty(),
            {""},
            [files](Split& /*split*/) { return files; }};
  };
  if (!options.encoding.empty()) Transcoder(options.encoding);
  if (pattern == kStandardStream) {
    FileSet input = all({.files = {pattern}, .options = options});
    input.files_of = [files_of = input.files_of](Split& split) {
      PassedStream(kPassedInput);  // As the job starts, so that `submit` hears of it.
      return files_of(split);
    };
    return input;
  }
  const std::vector<std::string> files =
      options.watch ? ListFiles(pattern) : ListWithPartitions(pattern);
  std::error_code absent;
  if (options.watch) {
    if (options.split_per_file) throw std::invalid_argument("watch excludes split_per_file");
    if (!options.encoding.empty()) throw std::invalid_argument("watched files must be UTF-8");
    const bool is_glob = pattern.find_first_of("*?[") != std::string::npos;
    // A wrong path shows at submission. Later, a log may be between its rotation and its next line.
    const bool submitted = !EnvironmentVariable(kAttemptVariable).empty();
    if (is_glob || submitted || fs::exists(pattern, absent))
      return all({.watched_pattern = pattern, .options = options});
  }
  if (files.empty()) {
    throw std::invalid_argument(
        fs::exists(pattern, absent)
            ? fmt::format("{0} is neither a regular file nor a folder that holds one. For its "
                          "subfolders, write {0}/**, and for a pipe, -",
                          pattern)
            : fmt::format(
                  "there is no file {}: {}", pattern,
                  pattern.starts_with("/dev/fd/") ? "a pipe is read as -" : "check the path"));
  }
  if (!options.split_per_file) return all({.files = files, .options = options});
  if (files.size() > kMaxSplits) {
    throw std::invalid_argument(
        fmt::format("{} names {} files, and split_per_file takes at most {}", pattern, files.size(),
                    kMaxSplits));
  }
  return {WholePath(pattern), true, files, [options](Split& split) {
            return FileSplit{.files = {split.name()}, .options = options};
          }};
}

}  // namespace headrace::internal
