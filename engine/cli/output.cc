#include "cli/output.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <iterator>

#include "cli/commands.h"
#include "fmt/format.h"
#include "format/scalar_text.h"
#include "member/api/json.h"
#include "platform/text.h"

namespace headrace::internal {

void Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return;
  }
  if (errno == EPIPE) throw Exiting{0};
  OrThrow(SystemError("cannot write to standard output"));
}

std::string FormatItems(std::string_view topic, const v1::Items& items, int count, bool json) {
  const std::string head = json
                               ? fmt::format(R"({{"topic":{},"job":{},"time":)", QuoteJson(topic),
                                             QuoteJson(items.job()))
                               : fmt::format("Topic '{}' : Job '{}' : Value '", topic, items.job());
  std::string lines;
  for (int i = 0; i < count; ++i) {
    lines += head;
    if (json) {
      fmt::format_to(std::back_inserter(lines), "{},\"value\":{}}}\n", items.times(i),
                     ValueToJson(items, i));
    } else {
      lines.append(items.values(i)).append("'\n");
    }
  }
  return lines;
}

std::string FormatTable(const Table& table) {
  const auto width_of = [](const std::string& cell) -> size_t {
    return std::ranges::count_if(cell, [](unsigned char c) { return (c & 0xC0) != 0x80; });
  };
  std::vector<size_t> widths(table.at(0).size());
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const auto& row : table) {
    for (size_t i = 0; i < row.size(); ++i) text += fmt::format("{:{}}", row[i], widths[i] + 2);
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

std::string JsonArray(const std::vector<std::string>& values) {
  return fmt::format("[{}]\n", fmt::join(values, ","));
}

std::string FormatOmissions(const v1::Job& job) {
  std::string text;
  for (const v1::StageStats& stage : job.stages()) {
    const auto note = [&](uint64_t count, std::string_view what, std::string_view advice) {
      if (count == 0) return;
      text += fmt::format("Stage '{}' {}{}{}\n", stage.name(),
                          fmt::format(fmt::runtime(what), count), count == 1 ? "" : "s", advice);
    };
    note(stage.late(), "left out {} late item",
         ". To keep such items, raise allowed_lag, or in C++ set keep_while_window_open.");
    note(stage.dead_letters(), "made {} dead letter", ".");
    if (stage.lost() > 0) {
      text +=
          fmt::format("Stage '{}' skipped input that was gone or unreadable: see the job's log.\n",
                      stage.name());
    }
  }
  return text;
}

std::string FormatDeadLetters(
    const google::protobuf::RepeatedPtrField<v1::DeadLetterGroup>& groups) {
  Table table = {
      {"DEAD LETTERS", "REPLAYABLE", "STAGE", "EXCEPTION", "NEWEST", "MESSAGE OF THE NEWEST"}};
  for (const v1::DeadLetterGroup& group : groups) {
    const v1::DeadLetter& newest = group.newest();
    table.push_back({fmt::to_string(group.count()), fmt::to_string(group.replayable()),
                     Printable(newest.stage()), Printable(newest.exception()),
                     newest.time() == 0 ? "" : FormatMoment(newest.time()),
                     newest.headline().starts_with(newest.exception())
                         ? Printable(Shorten(newest.headline(), 100))
                         : ""});
  }
  return FormatTable(table);
}

std::vector<std::string> BacklogCells(const v1::Job& job, const v1::Backlog& backlog) {
  const auto span = [](double seconds) {
    if (seconds < 100) return fmt::format("{:.0f} s", seconds);
    if (seconds < 6000) return fmt::format("{:.0f} min", seconds / 60);
    return seconds < 172'800 ? fmt::format("{:.1f} h", seconds / 3600)
                             : fmt::format("{:.0f} days", seconds / 86'400);
  };
  std::string amount = backlog.has_items() || backlog.has_bytes() ? "" : "unknown";
  if (backlog.has_items())
    amount = (backlog.estimated() ? "~" : "") + std::to_string(backlog.items());
  if (backlog.bytes() > 0)
    amount +=
        amount.empty() ? FormatBytes(backlog.bytes()) : " (" + FormatBytes(backlog.bytes()) + ")";
  if (backlog.items() == 0 && backlog.bytes() == 0) return {amount, "", ""};
  return {amount, span(backlog.oldest_seconds()),
          backlog.has_catch_up_seconds()    ? span(backlog.catch_up_seconds())
          : job.status() > v1::Job::RUNNING ? "not running"
                                            : "not at this rate"};
}

std::string Printable(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    const bool is_control = static_cast<unsigned char>(c) < ' ' || c == '\x7f';
    is_control&& c != '\t' ? shown += fmt::format("\\x{:02x}", static_cast<int>(c)) : shown += c;
  }
  return shown;
}

std::string FormatBytes(uint64_t bytes) {
  if (bytes < (1 << 10)) return fmt::format("{} B", bytes);
  if (bytes < (1 << 20)) return fmt::format("{} KiB", bytes >> 10);
  return fmt::format("{} MiB", bytes >> 20);
}

std::string FormatMoment(int64_t milliseconds) {
  return FormatTime(std::chrono::floor<std::chrono::seconds>(Timestamp(Duration(milliseconds))));
}

}  // namespace headrace::internal
