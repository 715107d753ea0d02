// Counts the words in a file, a folder or a glob, and publishes them, commonest first.
//
//   headrace run build/examples/word_count README.md

#include <cstdio>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "headrace/headrace.h"

namespace {

std::vector<std::string> Words(const std::string& line) {
  return absl::StrSplit(absl::AsciiStrToLower(line), absl::ByAnyChar(" \t.,;:!?\"()"),
                        absl::SkipEmpty());
}

bool CommonestFirst(const std::pair<std::string, int64_t>& a,
                    const std::pair<std::string, int64_t>& b) {
  return std::tie(b.second, a.first) < std::tie(a.second, b.first);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace headrace;
  if (argc != 2) {
    std::fputs("usage: word_count PATH\n", stderr);
    return 2;
  }
  Pipeline pipeline("WordCount");
  pipeline.ReadFrom(sources::FileLines(argv[1]))
      .FlatMap(Words)
      .GroupBy(std::identity())
      .Aggregate(aggregates::Count())
      .Sort(CommonestFirst)
      .WriteTo(sinks::Topic("words"));
  return RunJob(std::move(pipeline), argc, argv);
}
