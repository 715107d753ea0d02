#include "chess_heatmap/splitter.h"

#include <algorithm>
#include <set>

namespace chess {
namespace {

// How far a tag, or a comment that quotes tags, may look for its end.
constexpr uint64_t kLookahead = 65536;
constexpr size_t kMaxTagNames = 256;
// The longest tag name, move number or move that is recognised.
constexpr uint64_t kMaxWord = 64;

constexpr int kEnd = -1;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kBlanks = " \t";
constexpr std::string_view kBreaks = "\r\n";
constexpr std::string_view kWhite = " \t\r\n";

bool IsOneOf(int byte, std::string_view choices) {
  return std::ranges::any_of(choices, [=](char choice) { return choice == byte; });
}
// Control characters too: old files end in Ctrl-Z or NUL padding.
bool IsSpace(int byte) { return byte >= 0 && byte <= ' '; }
bool IsDigit(int byte) { return byte >= '0' && byte <= '9'; }
bool IsName(int byte) {
  return IsDigit(byte) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || IsOneOf(byte, "_-");
}

}  // namespace

std::optional<Splitter::Range> Splitter::NextGame(uint64_t offset) {
  const uint64_t begin = GapEnd(offset);
  if (At(begin) == kEnd) return std::nullopt;
  return Range{begin, GameEnd(begin)};
}

// The window reaches back as far as looking ahead can make a caller return.
int Splitter::Slide(uint64_t at) {
  constexpr size_t kWindowBytes = 16 * kLookahead;
  if (at >= size_) return kEnd;
  window_start_ = at - std::min(at, 4 * kLookahead);
  window_ = read_(window_start_, kWindowBytes);
  if (window_.size() < kWindowBytes) size_ = window_start_ + window_.size();
  return at >= size_ ? kEnd : static_cast<unsigned char>(window_[at - window_start_]);
}

bool Splitter::Matches(uint64_t at, std::string_view text) {
  return std::ranges::all_of(text, [&](unsigned char byte) { return At(at++) == byte; });
}

uint64_t Splitter::RunEnd(uint64_t at, std::string_view choices) {
  for (const uint64_t limit = at + kMaxWord; at < limit && IsOneOf(At(at), choices);) ++at;
  return at;
}

uint64_t Splitter::LineEnd(uint64_t at) {
  while (At(at) != kEnd && !IsOneOf(At(at), kBreaks)) ++at;
  return at;
}

// True once for each break: for CRLF, at the LF.
bool Splitter::IsLineBreak(uint64_t at) {
  return At(at) == '\n' || (At(at) == '\r' && At(at + 1) != '\n');
}

// Empty unless `[Name "` starts here.
std::string Splitter::TagName(uint64_t at) {
  if (At(at) != '[') return "";
  std::string name;
  for (at = RunEnd(at + 1, kBlanks); name.size() < kMaxWord && IsName(At(at)); ++at) {
    name.push_back(static_cast<char>(At(at)));
  }
  return At(RunEnd(at, kBlanks)) == '"' ? name : "";
}

// A value may wrap, but not onto a blank line or one that opens with `[`. A tag that is never
// closed ends with its first line.
uint64_t Splitter::TagEnd(uint64_t at) {
  while (At(at) != '"' && At(at) != kEnd) ++at;
  for (uint64_t ahead = at + 1; ahead < at + kLookahead && At(ahead) != kEnd; ++ahead) {
    if (At(ahead) == '"') {
      const uint64_t after = RunEnd(ahead + 1, kBlanks);
      if (At(after) == ']') return after + 1;
    } else if (IsLineBreak(ahead) && IsOneOf(At(RunEnd(ahead + 1, kBlanks)), "\r\n[")) {
      break;
    }
  }
  return LineEnd(at);
}

Splitter::Comment Splitter::CommentEnd(uint64_t at) {
  for (bool line_start = false; At(at) != kEnd; ++at) {
    if (At(at) == '}') return {at + 1, true};
    if (Matches(at, kByteOrderMark) && !TagName(at + kByteOrderMark.size()).empty()) break;
    if (line_start && !TagName(at).empty()) return QuotedTagsEnd(at);
    line_start = IsOneOf(At(at), kBreaks) || (line_start && IsSpace(At(at)));
  }
  return {at, false};
}

// Tags in a comment are quoted by it if the next brace closes. If not, they start the next game.
Splitter::Comment Splitter::QuotedTagsEnd(uint64_t at) {
  for (uint64_t ahead = at; ahead < at + kLookahead; ++ahead) {
    if (At(ahead) == '}') return {ahead + 1, true};
    if (At(ahead) == kEnd || At(ahead) == '{') break;
  }
  return {at, false};
}

// `at` itself if no result starts there.
uint64_t Splitter::ResultEnd(uint64_t at) {
  if (At(at) == '*') return at + 1;
  for (const std::string_view result : {"1-0", "0-1", "1/2-1/2"}) {
    if (Matches(at, result) && !IsName(At(at + result.size()))) return at + result.size();
  }
  return at;
}

// `at` itself unless the word there looks like a move, legal or not.
uint64_t Splitter::MoveEnd(uint64_t at) {
  bool plausible = Matches(at, "O-O") || Matches(at, "0-0") || Matches(at, "Z0");
  uint64_t end = at;
  for (; end < at + kMaxWord && (IsName(At(end)) || IsOneOf(At(end), "=+#!?")); ++end) {
    plausible |= IsOneOf(At(end), "abcdefgh") && IsDigit(At(end + 1));
  }
  return plausible || (end == at + 2 && Matches(at, "--")) ? end : at;
}

// Tells a game without tags from prose. It opens with a move number and a move, or with a move and
// then another move, a comment, a result or the end of the file.
bool Splitter::OpensMoves(uint64_t at) {
  if (const uint64_t digits = RunEnd(at, "0123456789"); digits > at) {
    const uint64_t move = RunEnd(digits, ". \t\r\n");
    return move > digits && (MoveEnd(move) > move || At(move) == '{');
  }
  const uint64_t first = MoveEnd(at);
  const uint64_t second = RunEnd(first, kWhite);
  return first > at && (MoveEnd(second) > second || ResultEnd(second) > second ||
                        At(second) == kEnd || At(second) == '{');
}

// Prose runs to the end of its line, a byte order mark, or two tags in a row.
uint64_t Splitter::ProseEnd(uint64_t at) {
  while (At(at) != kEnd && !IsOneOf(At(at), kBreaks) && !Matches(at, kByteOrderMark)) {
    if (TagName(at).empty()) {
      ++at;
      continue;
    }
    const uint64_t end = TagEnd(at);
    if (!TagName(RunEnd(end, kWhite)).empty()) break;
    at = end;
  }
  return at;
}

// Skips what lies between games.
uint64_t Splitter::GapEnd(uint64_t at) {
  for (int byte = At(at); byte != kEnd; byte = At(at)) {
    if (IsSpace(byte)) {
      ++at;
    } else if (Matches(at, kByteOrderMark)) {
      at += kByteOrderMark.size();
    } else if (!TagName(at).empty() || OpensMoves(at)) {
      break;
    } else if (byte == '{') {
      at = CommentEnd(at).end;
    } else {
      at = IsOneOf(byte, ";%") ? LineEnd(at) : ProseEnd(at);
    }
  }
  return at;
}

uint64_t Splitter::GameEnd(uint64_t at) {
  std::set<std::string> names;
  bool has_moves = false;
  uint64_t variations = 0;
  uint64_t breaks = 0;  // Since the last visible byte. Two make a blank line.
  int previous = '\n';
  // A byte order mark starts another file, which was appended to this one.
  for (int byte = At(at); byte != kEnd && !Matches(at, kByteOrderMark);
       previous = byte, byte = At(at)) {
    if (IsSpace(byte)) {
      breaks += IsLineBreak(at++) ? 1 : 0;
      continue;
    }
    if (const std::string name = TagName(at); !name.empty()) {
      if (has_moves || (breaks >= 2 && names.contains(name))) break;
      if (names.size() < kMaxTagNames) names.insert(name);
      at = TagEnd(at);
    } else if (byte == '{') {
      const Comment comment = CommentEnd(at);
      at = comment.end;
      if (!comment.closed) break;
    } else if (byte == ';' || (byte == '%' && IsOneOf(previous, kBreaks))) {
      at = LineEnd(at);
    } else {
      const bool may_end = variations == 0 && (byte == '*' || !IsName(previous));
      if (may_end && ResultEnd(at) > at) return ResultEnd(at);
      if (byte == '(') ++variations;
      if (byte == ')' && variations > 0) --variations;
      has_moves = true;
      ++at;
    }
    breaks = 0;
  }
  return at;
}

}  // namespace chess
