// Finds the games in PGN of any size. docs/chess.md has the rules.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace chess {

class Splitter {
 public:
  // Returns the bytes at that offset: `count` of them, or fewer at the end.
  using ReadAt = std::function<std::string(uint64_t offset, size_t count)>;

  struct Range {
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  explicit Splitter(ReadAt read) : read_(std::move(read)) {}

  // `offset` is zero or the end of an earlier game, which is all the state between two games.
  std::optional<Range> NextGame(uint64_t offset);

 private:
  struct Comment {
    uint64_t end = 0;
    bool closed = false;
  };

  int At(uint64_t at) {
    return at - window_start_ < window_.size()
               ? static_cast<unsigned char>(window_[at - window_start_])
               : Slide(at);
  }
  int Slide(uint64_t at);
  bool Matches(uint64_t at, std::string_view text);
  bool IsLineBreak(uint64_t at);
  std::string TagName(uint64_t at);
  bool OpensMoves(uint64_t at);

  // These return the offset just past the thing that starts at `at`.
  uint64_t RunEnd(uint64_t at, std::string_view choices);
  uint64_t LineEnd(uint64_t at);
  uint64_t TagEnd(uint64_t at);
  Comment CommentEnd(uint64_t at);
  Comment QuotedTagsEnd(uint64_t at);
  uint64_t ResultEnd(uint64_t at);
  uint64_t MoveEnd(uint64_t at);
  uint64_t ProseEnd(uint64_t at);
  uint64_t GapEnd(uint64_t at);
  uint64_t GameEnd(uint64_t at);

  ReadAt read_;
  std::string window_;
  uint64_t window_start_ = 0;
  uint64_t size_ = UINT64_MAX;  // Once the end has been seen.
};

}  // namespace chess
