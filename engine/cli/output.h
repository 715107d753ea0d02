// What the command line prints.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "headrace/v1/member.pb.h"

namespace headrace::internal {

// To stdout, at once. Throws Exiting if nobody reads it any more, and StatusError if it is full.
void Print(std::string_view text);

// A line for each of the first `count` items.
std::string FormatItems(std::string_view topic, const v1::Items& items, int count, bool json);

// Columns, aligned. The first row is the heading.
using Table = std::vector<std::vector<std::string>>;
std::string FormatTable(const Table& table);

// A JSON array of messages, and a line feed.
std::string JsonArray(const std::vector<std::string>& values);

// A line for each stage that has left items out.
std::string FormatOmissions(const v1::Job& job);

std::string FormatDeadLetters(
    const google::protobuf::RepeatedPtrField<v1::DeadLetterGroup>& groups);
// What waits, the age of the oldest, and the time to catch up.
std::vector<std::string> BacklogCells(const v1::Job& job, const v1::Backlog& backlog);

// With control characters as escapes, so that users' text cannot steer a terminal.
std::string Printable(std::string_view text);
std::string FormatBytes(uint64_t bytes);
// To the second, in UTC.
std::string FormatMoment(int64_t milliseconds);

}  // namespace headrace::internal
