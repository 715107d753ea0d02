#include "chess_heatmap/game_source.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <tuple>

#include "absl/strings/match.h"
#include "chess_heatmap/splitter.h"
#include "nlohmann/json.hpp"

namespace chess {
namespace {

namespace fs = std::filesystem;
using headrace::Bytes;
using headrace::ReadState;

constexpr uint64_t kMaxGameBytes = uint64_t{16} << 20;

std::vector<fs::path> FindFiles(const std::vector<std::string>& paths) {
  std::vector<fs::path> files;
  for (const fs::path path : paths) {
    if (fs::is_regular_file(path)) {
      files.push_back(path);
      continue;
    }
    if (!fs::is_directory(path)) {
      throw std::invalid_argument("there is no file or folder " + path.string() +
                                  ": check the path");
    }
    const auto before = std::ssize(files);
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
      const std::string name = entry.path().filename();
      if (entry.is_regular_file() && absl::EndsWithIgnoreCase(name, ".pgn") && name[0] != '.') {
        files.push_back(entry.path());
      }
    }
    if (std::ssize(files) == before)
      throw std::invalid_argument(path.string() + " has no .pgn file");
    std::sort(files.begin() + before, files.end());
  }
  return files;
}

class GameReader final : public headrace::SourceReader<Bytes> {
 public:
  GameReader(headrace::Split& split, std::vector<fs::path> files)
      : split_(split), files_(std::move(files)) {
    if (const auto& saved = split.position()) {
      std::tie(file_, offset_, game_, index_) = headrace::Decode<Place>(*saved);
    }
    for (size_t i = 0; i < files_.size(); ++i) {
      total_bytes_ += fs::file_size(files_[i]);
      if (i < file_) earlier_bytes_ = total_bytes_;
    }
  }

  ReadState Read(std::vector<Bytes>& out, size_t max_items) override {
    while (out.size() < max_items && file_ < files_.size()) {
      if (std::optional<Bytes> game = NextGame()) {
        out.push_back(*std::move(game));
        continue;
      }
      if (game_ == 0) std::cerr << files_[file_].string() << " has no games\n";
      earlier_bytes_ += fs::file_size(files_[file_++]);
      offset_ = game_ = 0;
      splitter_.reset();
    }
    split_.ReportProgress(earlier_bytes_ + offset_, total_bytes_);
    return file_ < files_.size() ? ReadState::kMore : ReadState::kEnd;
  }

  std::string Position() const override {
    return headrace::Encode(Place(file_, offset_, game_, index_));
  }

 private:
  using Place = std::tuple<uint64_t, uint64_t, uint64_t, uint64_t>;

  std::optional<Bytes> NextGame() {
    if (!splitter_) {
      stream_ = std::ifstream(files_[file_], std::ios::binary);
      splitter_.emplace([this](uint64_t offset, size_t count) { return ReadAt(offset, count); });
    }
    if (offset_ == 0 && (ReadAt(0, 2) == "\xFF\xFE" || ReadAt(0, 2) == "\xFE\xFF")) {
      offset_ = fs::file_size(files_[file_]);
      return Item("", "the file is UTF-16: save it as UTF-8");
    }
    const std::optional<Splitter::Range> range = splitter_->NextGame(offset_);
    if (!range) return std::nullopt;
    offset_ = range->end;
    if (range->end - range->begin > kMaxGameBytes)
      return Item("", "the game is larger than 16 MiB");
    return Item(ReadAt(range->begin, range->end - range->begin), "");
  }

  Bytes Item(const std::string& text, const std::string& error) {
    nlohmann::json header = {
        {"file", files_[file_].filename()}, {"game", ++game_}, {"index", index_++}};
    if (!error.empty()) header["error"] = error;
    return {header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n" + text};
  }

  std::string ReadAt(uint64_t offset, size_t count) {
    std::string bytes(count, '\0');
    stream_.clear();
    stream_.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
    if (stream_.bad() || !stream_.is_open()) {
      throw std::runtime_error("cannot read " + files_[file_].string());
    }
    bytes.resize(stream_.gcount());
    return bytes;
  }

  headrace::Split& split_;
  std::vector<fs::path> files_;
  size_t file_ = 0;
  uint64_t offset_ = 0;
  uint64_t game_ = 0;   // In this file.
  uint64_t index_ = 0;  // In all files.
  uint64_t earlier_bytes_ = 0;
  uint64_t total_bytes_ = 0;
  std::ifstream stream_;
  std::optional<Splitter> splitter_;
};

}  // namespace

headrace::Source<Bytes> Games(const std::vector<std::string>& paths) {
  return {
      .name = "games", .bounded = true, .open = [files = FindFiles(paths)](headrace::Split& split) {
        return std::make_unique<GameReader>(split, files);
      }};
}

}  // namespace chess
