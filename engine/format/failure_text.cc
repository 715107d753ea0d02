#include "format/failure_text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "fmt/format.h"
#include "format/scalar_text.h"
#include "platform/text.h"

namespace headrace::internal {
namespace {

constexpr std::string_view kInStage = "' failed in stage '";
constexpr std::string_view kOnItem = " on the item ";
constexpr std::string_view kSinkAdvice =
    ". With a dead-letter sink, the other items would flow on.";
constexpr std::string_view kDigits = "0123456789";

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

// The line after the frames of the last exception in a chain.
std::string_view ExceptionLine(std::string_view traceback) {
  for (const std::string_view link :
       {"another exception occurred:\n\n", "cause of the following exception:\n\n"}) {
    if (const size_t at = traceback.rfind(link); at != std::string_view::npos)
      traceback.remove_prefix(at + link.size());
  }
  const std::string_view first = TakeLine(traceback);
  const std::string_view margin = first.starts_with("  + ") ? "  | " : "";
  while (!traceback.empty()) {
    std::string_view line = TakeLine(traceback);
    if (line.starts_with(margin)) line.remove_prefix(margin.size());
    if (!line.empty() && line[0] != ' ') return line;
  }
  return first;
}

// Leaves out a place such as "job.py, line 3: " or "clicks, partition 0, offset 7: ".
std::string_view WithoutPlace(std::string_view line) {
  const size_t colon = line.find(": ");
  if (colon == std::string_view::npos || colon == 0) return line;
  const std::string_view place = line.substr(0, colon);
  const size_t before_number = place.find_last_not_of(kDigits);
  const bool is_place = place.ends_with(" of the query") ||
                        (before_number + 1 < place.size() && before_number != std::string::npos &&
                         place[before_number] == ' ');
  return is_place ? line.substr(colon + 2) : line;
}

bool IsClassName(std::string_view name) {
  const std::string_view last = name.substr(name.rfind('.') + 1);
  return !last.empty() && !absl::ascii_isdigit(last[0]) &&
         std::ranges::any_of(name, [](char c) { return c == '.' || absl::ascii_isupper(c); }) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || std::string_view("_.<>").find(c) != std::string::npos;
         });
}

std::string WithoutValues(std::string_view message) {
  constexpr size_t kLongest = 120;
  std::string shape;
  for (size_t at = 0; at < message.size() && shape.size() < kLongest;) {
    if (message[at] == '"') {
      for (++at; at < message.size() && message[at] != '"';) at += message[at] == '\\' ? 2 : 1;
      ++at;
      shape += "…";
    } else if (absl::ascii_isdigit(message[at]) &&
               (at == 0 || !absl::ascii_isalpha(message[at - 1])) && !shape.ends_with("UTF-")) {
      at = message.find_first_not_of("0123456789.", at);
      shape += "…";
    } else {
      shape += message[at++];
    }
  }
  return shape;
}

}  // namespace

Cause CauseOf(std::string_view error, size_t most_bytes) {
  std::string_view rest = Trim(error);
  std::string_view line = TakeLine(rest);
  const bool is_traceback = line.ends_with("Traceback (most recent call last):");
  line = is_traceback ? ExceptionLine(error) : WithoutPlace(line);
  const std::string_view name = line.substr(0, line.find(": "));
  const std::string exception =
      is_traceback || IsClassName(name) ? std::string(FirstBytes(name, 120)) : WithoutValues(line);
  return {ValidUtf8(exception.empty() ? "no message" : exception), ValidUtf8(Shorten(line)),
          ValidUtf8(error.size() <= most_bytes
                        ? std::string(error)
                        : fmt::format("{}\n…\n{}", FirstBytes(error, most_bytes / 2),
                                      error.substr(error.size() - (most_bytes / 2))))};
}

std::string StageFailure(std::string_view cause, std::string_view job, std::string_view stage,
                         std::string_view ending) {
  return fmt::format("{}\nJob '{}{}{}'{}", Trim(cause), job, kInStage, stage, ending);
}

std::string OnItem(std::string_view item) {
  return fmt::format("{}{}{}", kOnItem, QuoteJson(Shorten(item)), kSinkAdvice);
}

StageFailureParts TakeApart(std::string_view error) {
  // An item is quoted, so it has no line feed. The cause may have such a line of its own.
  size_t start = error.rfind("\nJob '");
  const auto is_it = [&] { return error.find(kInStage, start) < error.find('\n', start + 1); };
  while (start != std::string_view::npos && !is_it())
    start = error.substr(0, start).rfind("\nJob '");
  if (start == std::string_view::npos) return {std::string(error)};
  std::string_view rest = error.substr(error.find(kInStage, start) + kInStage.size());
  const std::string_view line = TakeLine(rest);
  const size_t item = line.find(kOnItem);
  StageFailureParts parts{std::string(error.substr(0, start)),
                          std::string(line.substr(0, line.rfind('\'', item)))};
  if (item != std::string_view::npos && line.ends_with(kSinkAdvice)) {
    const size_t begin = item + kOnItem.size();
    parts.item = UnquoteJson(line.substr(begin, line.size() - kSinkAdvice.size() - begin));
  }
  return parts;
}

}  // namespace headrace::internal
